// The call tree as a list of whole stacks, which is how most other profilers keep theirs.
#ifndef TARE_PROFILE_STACKS_H
#define TARE_PROFILE_STACKS_H

#include "profile/analysis.h"

// Whole stacks grow with the square of the depth. Below this one, each function gets one stack: the
// outer frames, [deeper], and itself.
enum { STACK_DEPTH = 2000, STACK_MOST_FRAMES = STACK_DEPTH + 2 };

// A frame is a function's index, or the number of functions plus one of these.
enum { FRAME_OUTSIDE, FRAME_TRUNCATED, FRAME_DEEPER, FRAME_EXTRAS };

size_t frame_count(const struct analysis *analysis);
uint32_t frame_of(const struct analysis *analysis, const struct tree_node *node);
const char *frame_name(const struct analysis *analysis, uint32_t frame, bool demangled);

// No stack holds such a frame, and its name is left out too.
bool frame_is_hidden(const struct analysis *analysis, uint32_t frame);

// The function behind a frame, or NULL.
const struct function *frame_function(const struct analysis *analysis, uint32_t frame);

struct stack {
    uint32_t process, thread; // NONE where they are summed
    uint32_t node;            // in the analysis's tree
    uint32_t deep_frame;      // the innermost frame of a shortened stack, or NONE
    struct cost cost;         // calls and self times
};

typedef VEC(struct stack) stacks_t;

enum stack_split { STACKS_SUMMED, STACKS_BY_PROCESS, STACKS_BY_THREAD };

// Those with calls or time, by process, thread and the order of the tree. For VEC_FREE.
stacks_t stacks_of(const struct analysis *analysis, enum stack_split split);

// Fills `frames`, outermost first, and returns how many there are.
size_t stack_frames(const struct analysis *analysis, const struct stack *stack,
                    uint32_t frames[STACK_MOST_FRAMES]);

// What earlier snapshots of one recording held. A zeroed history is empty.
struct stack_history {
    struct map index;
    VEC(struct cost) seen;
    uint64_t calls;
    uint64_t from_ns, to_ns; // the interval that the last gains cover
};

// Leaves in each stack what it gained since the last call.
void keep_only_gains(struct stack_history *history, const struct analysis *analysis,
                     stacks_t *stacks);

void stack_history_free(struct stack_history *history);

#endif
