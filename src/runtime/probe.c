// The slow path: what a stub asks for when it finds a new path, or a caller that it cannot trust.
#include "runtime/modules.h"
#include "runtime/requests.h"
#include "runtime/shadow/bounds.h"
#include "runtime/shadow/call_sites.h"
#include "runtime/shadow/callers.h"
#include "runtime/shadow/jump_targets.h"
#include "runtime/shadow/region.h"
#include "runtime/thread.h"
#include "runtime/timing.h"
#include "runtime/tree/tree.h"

enum { MOST_THUNKS = 8 };

static bool searched(const struct saved *saved, uint32_t row) {
    return !(saved->word & PROBE_WHOLE) &&
           saved->word >> 32 == (uint32_t)((uintptr_t)local.table + row);
}

// An indirect jump that knew its target has come into the probe with its own tail row.
static bool searched_tail_row(const struct saved *saved, reference_t own) {
    return saved->word >> 32 != NO_ROW && !searched(saved, slot_of((uintptr_t)saved->stack)->row) &&
           (searched(saved, node_at(own)->tail_row) ||
            (node_at(own)->only_jumps && searched(saved, own.row)));
}

// The node that left by a jump to this entry, or NULL.
static struct arena_node *jumper(const struct saved *saved) {
    reference_t own = *own_slot_of((uintptr_t)saved->stack);
    bool jumped = (saved->word & PROBE_KIND) == PROBE_ENTER_TAIL || follows_marked_jump(saved) ||
                  searched_tail_row(saved, own);
    return jumped && own.node ? node_at(own) : NULL;
}

// A stub searches a row only where the slot can be trusted.
static struct arena_node *caller_in_slot(const struct saved *saved) {
    reference_t slot = *slot_of((uintptr_t)saved->stack);
    bool is_current = searched(saved, slot.row) && slot.node && slot.row == node_at(slot)->row;
    return is_current ? node_at(slot) : NULL;
}

static struct arena_node *caller_of(const struct saved *saved) {
    struct arena_node *known = caller_in_slot(saved);
    if (known)
        return known;
    if (!runtime.settings.positions)
        return caller_node(frame_of_caller(saved));
    local.past_signal = is_signal_return(saved->stack[0]);
    struct arena_node *caller =
        local.past_signal ? current_node() : caller_node(frame_of_caller(saved));
    *slot_of((uintptr_t)saved->stack) = reference_to(caller); // for the exit
    return caller;
}

static void enter_whole(const struct saved *saved, struct arena_node *node) {
    uint32_t word = (uint32_t)saved->word;
    uintptr_t sp = (uintptr_t)saved->stack;
    *own_slot_of(sp) = reference_to(node);
    if (word & PROBE_FRAMELESS)
        return;
    move_to(node);
    if (word & PROBE_TIMED)
        timing_start(saved, node);
}

static struct arena_node *enter(const struct saved *saved) {
    uint32_t function = saved->word & PROBE_FUNCTION;
    struct arena_node *jumped_from = jumper(saved);
    struct arena_node *from = jumped_from ? jumped_from : caller_of(saved);
    struct arena_node *node = index_find(jumped_from ? from->tail_row : from->row, function);
    bool is_quick = node && !(saved->word & PROBE_WHOLE);
    enum inside outer = is_quick ? INSIDE_PROGRAM : runtime_enter();
    if (!node) {
        node = tree_step(from, function, jumped_from);
        reference_t *slot = slot_of((uintptr_t)saved->stack);
        if (node_at(*slot) == from) // its row may have moved
            *slot = reference_to(from);
    }
    index_count(node);
    if (saved->word & PROBE_WHOLE)
        enter_whole(saved, node);
    if (!is_quick)
        runtime_leave(outer);
    return node;
}

// Once two threads have changed stacks, either may resume what the other began.
static bool stacks_may_migrate(void) {
    static const struct local *first;
    static bool several;
    if (!LOAD(several) && LOAD(first) != &local && !COMPARE_AND_SWAP(first, NULL, &local))
        STORE(several, true);
    return LOAD(several);
}

static void switch_stack(struct machine_frame frame) {
    if (is_on_own_stack(frame.sp) && !is_return_to_call(frame))
        local.stack.size = 0; // the program has made a stack within this one
    if (!is_on_own_stack(frame.sp) && stacks_may_migrate())
        move_to(caller_node_afresh(frame));
    else if (runtime.settings.positions)
        move_to(caller_node(frame));
}

// A jump ends a timed call unless an exit probe will.
static bool jumps_to_probe(void) {
    uintptr_t target = local.jump_target, next;
    for (int i = 0;
         i < MOST_THUNKS && modules_hold_code(target) && (next = jump_destination(target)); i++) {
        if (!modules_hold(next)) // a gate
            return modules_plan_at(next, &(uintptr_t){0});
        target = next;
    }
    return modules_hold_plt(target);
}

static void follow(const struct saved *saved, uint32_t kind) {
    struct machine_frame frame = frame_of_caller(saved);
    if (kind == PROBE_RESUME || kind == PROBE_SWITCH_JUMP)
        frame = frame_at_operand(saved);
    enum inside outer = runtime_enter();
    if (kind != PROBE_JUMP || !jumps_to_probe() || timing_ends_at_jump())
        timing_stop_below(frame.sp);
    if (kind == PROBE_SWITCH || kind == PROBE_SWITCH_JUMP)
        switch_stack(frame);
    else if (runtime.settings.positions)
        move_to(kind == PROBE_RESUME ? running_node(frame) : caller_node(frame));
    // A handler may have left the runtime for good.
    runtime_leave(kind == PROBE_RESUME ? INSIDE_PROGRAM : outer);
}

static void update_modules(void) {
    enum inside outer = runtime_enter();
    modules_update();
    runtime_leave(outer);
}

void on_probe(struct saved *saved) {
    uint32_t word = (uint32_t)saved->word, kind = word & PROBE_KIND;
    struct arena_node *node = nowhere();
    bool interrupted_past_signal = local.past_signal;
    local.past_signal = false;
    if (local.overflow.is_watched)
        bounds_watch_overflow();
    if (!thread_ready())
        FETCH_ADD(runtime.arena->lost_events, 1);
    else if (kind == PROBE_ENTER || kind == PROBE_ENTER_TAIL)
        node = enter(saved);
    else if (kind == PROBE_LOADER)
        update_modules();
    else
        follow(saved, kind);
    if ((word & (PROBE_BOOT | PROBE_TIMED)) == PROBE_BOOT)
        request_ready();
    local.past_signal = interrupted_past_signal;
    saved->word = reference_to(node).word;
    saved->operand = (uintptr_t)slot_of((uintptr_t)saved->stack);
}
