// The calling thread's frames, which shadow its real stack. Stubs push and pop them within a
// segment; everything less usual is done here.
#ifndef TARE_RUNTIME_STACK_H
#define TARE_RUNTIME_STACK_H

#include "runtime/runtime.h"

// A frame's stack pointer without its marks, or 0 for one that an interrupted probe is making.
static inline int64_t frame_sp(const struct frame *frame) {
    int64_t sp = frame->sp < 0 ? -frame->sp : frame->sp;
    return sp > FRAME_IN_PROBE ? (sp + 1) & ~1 : 0;
}

// Empties the thread's stack, giving it a segment if it has none.
bool stack_begin(struct arena_node *root);

// The top frame, or NULL if there is none.
struct frame *stack_top(void);
struct frame *stack_below(struct frame *frame);
struct frame *stack_find(int64_t sp);

// The node that is running.
struct arena_node *stack_node(void);

struct frame *stack_push(int64_t sp, struct arena_node *node);
void stack_pop(void);

// Removes the frames above `kept`, or all. They may belong to a coroutine, so they are parked.
void stack_abandon(const struct frame *kept);

// Removes those that have ended, to judge by the stack pointer.
void stack_abandon_deeper(int64_t sp);

// Parks a copy of every frame, and returns the top one's stack pointer.
int64_t stack_park_copy(void);

// Replaces the stack by the parked one that has a frame at `sp`.
bool stack_resume(int64_t sp);

#endif
