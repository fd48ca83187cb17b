#include "runtime/shadow/bounds.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum {
    FIRST_STACK = 64 << 20, // the kernel maps nothing else this near to the first stack's top
    CONTROL_BLOCK = 2048,   // no glibc has a smaller one
    MOST_ABOVE_BLOCK = 2 * PAGE,
};

extern void *__libc_stack_end; // the loader's

bool leaves_own_stack;

// glibc keeps a thread's control block at the top of its stack, and in that the stack's start and
// size, side by side. Their place differs between versions.
static struct stack_bounds from_control_block(void) {
    const uintptr_t *words = __builtin_thread_pointer();
    uintptr_t block = (uintptr_t)words;
    for (size_t i = 0; i + 1 < CONTROL_BLOCK / sizeof *words; i++)
        if (words[i] && words[i] < block && words[i + 1] < block &&
            words[i] + words[i + 1] - block - CONTROL_BLOCK < MOST_ABOVE_BLOCK)
            return (struct stack_bounds){words[i], block - words[i]};
    return (struct stack_bounds){0};
}

void bounds_find(bool is_first_thread) {
    local.stack = from_control_block();
    if (!local.stack.size && is_first_thread)
        local.stack = (struct stack_bounds){(uintptr_t)__libc_stack_end - FIRST_STACK, FIRST_STACK};
}

// The limit counts from the top of the mapping, above the arguments and the environment. Whatever
// is mapped next to that only makes the answer higher.
static struct stack_bounds end_of_first_stack(void) {
    enum { MOST_ABOVE = 8 << 20 };
    struct rlimit limit = {0};
    uintptr_t base = (uintptr_t)__libc_stack_end / PAGE * PAGE, top = base;
    if (SYSTEM_CALL(SYS_prlimit64, 0, RLIMIT_STACK, NULL, &limit) != 0 || limit.rlim_cur > base)
        return (struct stack_bounds){0};
    while (top - base < MOST_ABOVE && SYSTEM_CALL(SYS_msync, top, PAGE, MS_ASYNC) == 0)
        top += PAGE;
    return (struct stack_bounds){base - limit.rlim_cur, top - base};
}

void bounds_watch_overflow(void) {
    enum { MARGIN = 4 * PAGE }; // for the slow path's frames, and a thread's guard
    if (!local.overflow.end) {
        struct stack_bounds end = from_control_block();
        end = end.size ? (struct stack_bounds){end.start, 0} : end_of_first_stack();
        local.overflow.start = end.start;
        local.overflow.end = end.start + end.size + MARGIN;
    }
    if (local.overflow.skips)
        FETCH_ADD(runtime.arena->lost_events, local.overflow.skips);
    local.overflow.skips = 0;
}

void bounds_find_signal_stack(void) {
    stack_t stack = {0};
    SYSTEM_CALL(SYS_sigaltstack, NULL, &stack);
    local.signal_stack = (struct stack_bounds){(uintptr_t)stack.ss_sp, stack.ss_size};
}
