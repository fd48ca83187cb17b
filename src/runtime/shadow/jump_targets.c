#include "runtime/shadow/jump_targets.h"

#include "runtime/modules.h"
#include "runtime/shadow/call_sites.h"

enum {
    PLACES = JUMP_TARGET_MASK / sizeof(struct jump_target) + 1,
    PER_PAGE = PAGE / sizeof(struct jump_target),
    MOST_THUNKS = 8,
};

#define THUNK (1ULL << JUMP_THUNK_BIT)

_Static_assert(offsetof(struct jump_target, value) == JUMP_TARGET_VALUE, "stubs use the table");

_Alignas(PAGE) struct jump_target jump_targets[PLACES];
static bool page_is_used[PLACES / PER_PAGE];

static struct jump_target *place_for(uintptr_t target) {
    return &jump_targets[(target & JUMP_TARGET_MASK) / sizeof *jump_targets];
}

// A stub reads the two words apart, so a place is never given to another target.
static void add(uintptr_t target, uintptr_t key, uintptr_t value) {
    struct jump_target *place = place_for(target);
    if (LOAD(place->value))
        return;
    STORE(page_is_used[(place - jump_targets) / PER_PAGE], true);
    if (COMPARE_AND_SWAP(place->value, 0, value))
        STORE(place->key, key);
}

static bool leads_to(uintptr_t target, uintptr_t function) {
    for (int i = 0; i < MOST_THUNKS && target != function && modules_hold_code(target); i++)
        target = jump_destination(target);
    return target == function;
}

// A chain that ends in the PLT is not yet bound.
static bool leads_to_no_probe(uintptr_t target) {
    for (int i = 0; i < MOST_THUNKS && modules_hold_code(target); i++) {
        if (is_probed_function(target))
            return false;
        if (!jump_destination(target))
            return !modules_hold_plt(target);
        target = jump_destination(target);
    }
    return false;
}

static bool led_here(const struct saved *saved, const struct held_jump *jump) {
    uintptr_t target = jump->target, function = saved->operand;
    if (jump->sp != (uintptr_t)saved->stack)
        return false;
    if (target == function) {
        uintptr_t probe = saved->word & PROBE_WHOLE ? 0 : probe_after_lookup(saved);
        add(target, probe ? target : target | THUNK, probe ? probe : function);
        return true;
    }
    if (leads_to(target, function)) {
        add(target, target | THUNK, function);
        return true;
    }
    // A slot that was bound lazily has changed since the jump read it.
    return modules_hold_plt(target) && modules_hold((uintptr_t)jump->slot) &&
           leads_to(*jump->slot, function);
}

static bool is_on_signal_stack(uintptr_t sp) {
    return sp - local.signal_stack.start < local.signal_stack.size;
}

static bool is_within_handler(uintptr_t sp, uintptr_t handler_sp) {
    return sp <= handler_sp && is_on_signal_stack(sp) == is_on_signal_stack(handler_sp);
}

// While a mark is held, every gate must come here.
static void renew_mark(void) {
    const struct held_jump *held = &local.held_jump;
    if (held->sp) {
        local.jump_target = held->target;
        local.jump_slot = held->slot;
    }
    STORE(local.jump_sp, held->sp);
    local.trusted = held->sp ? runtime.blank : trusted_returns;
}

bool follows_marked_jump(const struct saved *saved) {
    uintptr_t sp = (uintptr_t)saved->stack;
    struct held_jump *held = &local.held_jump;
    const struct held_jump mark = {LOAD(local.jump_sp), LOAD(local.jump_target),
                                   LOAD(local.jump_slot), sp};
    bool jumped = led_here(saved, &mark) || led_here(saved, held);
    bool is_astray = mark.sp && !jumped;
    if (is_astray && !LOAD(place_for(mark.target)->value) && leads_to_no_probe(mark.target))
        add(mark.target, ~mark.target, mark.target);
    if (sp == held->sp || !is_within_handler(sp, held->handler_sp))
        held->sp = 0;
    if (is_astray && !held->sp && is_signal_return(saved->stack[0]) &&
        !leads_to_no_probe(mark.target))
        *held = mark;
    renew_mark();
    return jumped;
}

static void unlist(uintptr_t module, size_t size, bool frees_places) {
    for (size_t place = 0; place < PLACES; place++) {
        if (!LOAD(page_is_used[place / PER_PAGE])) {
            place += PER_PAGE - 1;
            continue;
        }
        uintptr_t key = LOAD(jump_targets[place].key);
        if ((key & ~THUNK) - module < size || ~key - module < size) {
            STORE(jump_targets[place].key, 0);
            if (frees_places)
                STORE(jump_targets[place].value, 0);
        }
    }
}

void jump_targets_forget(uintptr_t module, size_t size) {
    unlist(module, size, true);
}

// Another thread may have matched a key, and be about to read its value.
void jump_targets_retire(uintptr_t module, size_t size) {
    unlist(module, size, false);
}
