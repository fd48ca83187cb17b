#include "runtime/shadow/jump_targets.h"

enum { PLACES = JUMP_TARGET_MASK / sizeof(struct jump_target) + 1 };
enum { PER_PAGE = PAGE / sizeof(struct jump_target) };

_Static_assert(offsetof(struct jump_target, probe) == JUMP_TARGET_PROBE, "stubs use the table");

_Alignas(PAGE) struct jump_target jump_targets[PLACES];
static bool page_is_used[PLACES / PER_PAGE];

// A stub reads the two words apart, so a place is never given to another function.
void jump_targets_add(uintptr_t function, uintptr_t probe) {
    size_t place = (function & JUMP_TARGET_MASK) / sizeof *jump_targets;
    STORE(page_is_used[place / PER_PAGE], true);
    if (COMPARE_AND_SWAP(jump_targets[place].probe, 0, probe))
        STORE(jump_targets[place].function, function);
}

void jump_targets_forget(uintptr_t stubs, size_t size) {
    for (size_t place = 0; place < PLACES; place++) {
        if (!LOAD(page_is_used[place / PER_PAGE])) {
            place += PER_PAGE - 1;
        } else if (LOAD(jump_targets[place].probe) - stubs < size) {
            STORE(jump_targets[place].function, 0);
            STORE(jump_targets[place].probe, 0);
        }
    }
}
