// The slow path: what a stub asks for when it finds a new path or an unexpected frame.
#include "runtime/modules.h"
#include "runtime/requests.h"
#include "runtime/stack.h"
#include "runtime/thread.h"
#include "runtime/timing.h"
#include "runtime/tree.h"

enum { MOST_THUNKS = 8 };

// For entry_gate: a jump's target, exclusive-or the function that it is known to lead to.
uintptr_t jump_aliases[ALIAS_COUNT];

static bool leads_to(uintptr_t target, uintptr_t function) {
    for (int i = 0; i < MOST_THUNKS && target != function && modules_hold_code(target); i++)
        target = jump_destination(target);
    return target == function;
}

// Whether the last indirect jump led here, and not to unprobed code that has since returned.
static bool was_jumped_to(uintptr_t function) {
    uintptr_t target = local.jump_target;
    if (leads_to(target, function)) {
        jump_aliases[target / 16 % ALIAS_COUNT] = target ^ function;
        return true;
    }
    // A slot that was bound lazily has changed since the jump read it.
    return modules_hold_plt(target) && modules_hold((uintptr_t)local.jump_slot) &&
           leads_to(*local.jump_slot, function);
}

static void count_call(struct arena_node *node) {
    FETCH_ADD(node->calls, 1);
}

static void open_frame(uint32_t word, int64_t sp, struct arena_node *node) {
    if (word & PROBE_LEAF) {
        STORE(local.top[1].node, node);
        STORE(local.top[1].sp, sp);
    } else if (!(word & PROBE_FRAMELESS)) {
        struct frame *frame = stack_push(sp, node);
        if (frame && word & PROBE_TIMED)
            timing_start(frame, word);
    }
}

static void take_over(struct frame *frame, uint32_t word, int64_t sp) {
    struct arena_node *node = tree_step(frame->node, word & PROBE_FUNCTION, true);
    count_call(node);
    if (word & (PROBE_LEAF | PROBE_FRAMELESS)) {
        stack_pop();
        open_frame(word, sp, node);
        return;
    }
    STORE(frame->node, node);
    STORE(frame->sp, frame->sp < 0 ? -frame->sp : frame->sp);
    if (word & PROBE_TIMED)
        timing_start(frame, word);
}

// The frame at `sp`, made the top one, if nothing that is still running lies above it.
static struct frame *own_frame(int64_t sp) {
    struct frame *top = stack_top();
    if (top && frame_sp(top) != sp) {
        stack_abandon_deeper(sp);
        top = stack_top();
    }
    return top && frame_sp(top) == sp ? top : NULL;
}

static void enter(const struct saved *saved, struct arena_node *leaf) {
    uint32_t word = (uint32_t)saved->word;
    int64_t sp = (int64_t)saved->stack;
    // A signal handler ends no frame, whichever stack it runs on.
    bool handler = saved->stack[0] == runtime.signal_return;
    struct frame *top = stack_top();
    bool tail = (word & PROBE_KIND) == PROBE_ENTER_TAIL ||
                (top && top->sp < 0 && frame_sp(top) == sp && was_jumped_to(saved->operand));
    if (tail && (top = own_frame(sp))) {
        take_over(top, word, sp);
        return;
    }
    if (!handler)
        stack_abandon_deeper(sp + 1);
    struct arena_node *node =
        tree_step(handler && leaf ? leaf : stack_node(), word & PROBE_FUNCTION, false);
    count_call(node);
    open_frame(word, sp, node);
}

// Makes the frame at `sp` the top one, on whichever stack it lies.
static bool return_to(int64_t sp) {
    const struct frame *frame = stack_find(sp);
    if (frame)
        stack_abandon(frame);
    return frame || stack_resume(sp);
}

static void leave(int64_t sp, bool switched) {
    if (return_to(sp))
        stack_pop();
    else if (switched)
        stack_abandon(NULL); // a coroutine starts
    else
        stack_abandon_deeper(sp);
}

static void jump(int64_t sp) {
    struct frame *frame = own_frame(sp);
    if (frame && frame->sp > 0)
        STORE(frame->sp, -frame->sp);
}

static void record(const struct saved *saved) {
    uint32_t word = (uint32_t)saved->word, kind = word & PROBE_KIND;
    int64_t sp = (int64_t)saved->stack;
    struct frame *above = local.top + 1;
    struct arena_node *leaf = above->sp > FRAME_IN_PROBE ? above->node : NULL;
    uint32_t outer = runtime_enter(leaf ? leaf : stack_node());
    STORE(above->sp, FRAME_UNUSED);
    if (kind == PROBE_ENTER || kind == PROBE_ENTER_TAIL) {
        enter(saved, leaf);
    } else if (kind == PROBE_JUMP) {
        jump(sp);
    } else if (kind == PROBE_RESUME) {
        if (!saved->operand || !return_to((int64_t)saved->operand))
            stack_abandon_deeper(sp + 1);
        outer = 0; // a handler may have left the runtime for good
    } else if (kind == PROBE_LOADER) {
        modules_update();
    } else {
        leave(kind == PROBE_SWITCH_JUMP ? sp - (int64_t)sizeof(void *) : sp, kind != PROBE_LEAVE);
    }
    runtime_leave(outer);
}

void on_probe(struct saved *saved) {
    uint32_t word = (uint32_t)saved->word, kind = word & PROBE_KIND;
    if (kind == PROBE_FIND_UNWIND) {
        saved->operand = modules_find_unwinding(saved->argument[0], (void *)saved->argument[1]);
        return;
    }
    if (thread_ready())
        record(saved);
    else
        FETCH_ADD(runtime.arena->lost_events, 1);
    if ((word & (PROBE_BOOT | PROBE_TIMED)) == PROBE_BOOT)
        request_ready();
}
