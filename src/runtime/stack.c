#include "runtime/stack.h"

#include "runtime/parking.h"
#include "runtime/timing.h"
#include "runtime/tree.h"

static struct segment *segment_of(const struct frame *frame) {
    return (struct segment *)((uintptr_t)frame & -(uintptr_t)SEGMENT_SIZE);
}

static uint32_t claim_segment(uint32_t below) {
    struct arena *arena = runtime.arena;
    uint32_t number =
        pool_claim(&arena->segment_pool, arena->segment_owners, ARENA_SEGMENTS, runtime.process);
    if (number) {
        arena->segments[number].below = below;
        arena->segments[number].above = 0;
        // A leaf's exit reads the node above the top without a check.
        struct frame *frames = arena->segments[number].frames;
        for (struct frame *frame = frames; frame <= frames + SEGMENT_FRAMES; frame++)
            *frame = (struct frame){FRAME_UNUSED, &nowhere};
    }
    return number;
}

static void move_top(struct frame *frame) {
    STORE(local.top, frame);
    local.thread->segment = (uint32_t)(segment_of(frame) - runtime.arena->segments);
}

bool stack_begin(struct arena_node *root) {
    struct arena_thread *thread = local.thread;
    if (!thread->first_segment && !(thread->first_segment = claim_segment(0)))
        return false;
    for (uint32_t number = thread->first_segment; number;
         number = runtime.arena->segments[number].above)
        for (struct frame *frame = runtime.arena->segments[number].frames; frame->sp; frame++)
            frame->sp = FRAME_UNUSED;
    struct frame *floor = &runtime.arena->segments[thread->first_segment].floor;
    *floor = (struct frame){INT64_MAX, root};
    move_top(floor);
    return true;
}

// The frame that a floor stands for.
static struct frame *real_frame(struct frame *frame) {
    struct segment *segment = segment_of(frame);
    if (frame != &segment->floor)
        return frame;
    return segment->below ? &runtime.arena->segments[segment->below].frames[SEGMENT_FRAMES - 1]
                          : NULL;
}

struct frame *stack_top(void) {
    struct frame *top = real_frame(local.top);
    if (top && top != local.top)
        move_top(top);
    return top;
}

struct frame *stack_below(struct frame *frame) {
    return real_frame(frame - 1);
}

static struct frame *whole_frame(struct frame *frame) {
    while (frame && !frame_sp(frame))
        frame = stack_below(frame);
    return frame;
}

struct frame *stack_find(int64_t sp) {
    struct frame *frame = stack_top();
    while (frame && frame_sp(frame) != sp)
        frame = stack_below(frame);
    return frame;
}

struct arena_node *stack_node(void) {
    struct frame *frame = whole_frame(real_frame(local.top));
    return frame ? frame->node : &process_nodes[local.thread->root];
}

static bool climb(void) {
    struct frame *top = local.top;
    struct segment *full = segment_of(top);
    if (!full->above && !(full->above = claim_segment((uint32_t)(full - runtime.arena->segments))))
        return false;
    struct frame *floor = &runtime.arena->segments[full->above].floor;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a thread with a stack has an arena.
    *floor =
        (struct frame){top->sp > FRAME_IN_PROBE ? frame_sp(top) - 1 : FRAME_UNUSED, stack_node()};
    move_top(floor);
    return true;
}

struct frame *stack_push(int64_t sp, struct arena_node *node) {
    if (!((uintptr_t)(local.top + 1) & SEGMENT_POSITION) && !climb()) {
        FETCH_ADD(runtime.arena->lost_events, 1);
        return NULL;
    }
    struct frame *frame = local.top + 1;
    STORE(frame->sp, FRAME_UNUSED);
    STORE(local.top, frame);
    STORE(frame->node, node);
    STORE(frame->sp, sp);
    return frame;
}

void stack_pop(void) {
    struct frame *frame = stack_top();
    if (!frame)
        return;
    timing_stop(frame);
    STORE(frame->sp, FRAME_UNUSED);
    STORE(local.top, frame - 1);
}

static void park(struct frame *frame) {
    const struct frame *below = whole_frame(stack_below(frame));
    const struct arena_node *node = frame->node;
    parking_put(&(struct parked){.sp = frame_sp(frame),
                                 .link = below ? frame_sp(below) : 0,
                                 .function = node->function,
                                 .jumped_from =
                                     node->parent & ARENA_TAIL ? tree_parent(node)->function : 0});
}

void stack_abandon(const struct frame *kept) {
    for (struct frame *frame; (frame = stack_top()) && frame != kept; stack_pop())
        if (frame->sp > FRAME_IN_PROBE)
            park(frame);
}

void stack_abandon_deeper(int64_t sp) {
    struct frame *frame;
    while ((frame = whole_frame(stack_top())) && (frame->sp < 0 || is_deeper(frame_sp(frame), sp)))
        stack_abandon(stack_below(frame));
}

int64_t stack_park_copy(void) {
    struct frame *top = whole_frame(stack_top());
    for (struct frame *frame = top; frame; frame = whole_frame(stack_below(frame)))
        park(frame);
    return top ? frame_sp(top) : 0;
}

bool stack_resume(int64_t sp) {
    if (!parking_find(sp))
        return false;
    stack_abandon(NULL);
    // The links lead down. Turn them round, so as to push the frames from the bottom.
    int64_t above = 0;
    for (struct parked *frame; (frame = parking_find(sp)) && !frame->turned;) {
        sp = frame->link;
        frame->link = above;
        frame->turned = true;
        above = frame->sp;
    }
    for (struct parked *frame; (frame = parking_find(above));) {
        struct arena_node *node = stack_node();
        if (frame->jumped_from)
            node = tree_step(node, frame->jumped_from, false);
        if (frame->function)
            stack_push(frame->sp, tree_step(node, frame->function, frame->jumped_from));
        above = frame->link;
        parking_remove(frame);
    }
    return true;
}
