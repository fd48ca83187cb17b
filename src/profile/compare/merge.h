// Adds profiles up, one at a time. Processes are summed by name and threads by type, so the result
// grows with the variety of the inputs, and by only one row for each further one of a kind.
#ifndef TARE_PROFILE_COMPARE_MERGE_H
#define TARE_PROFILE_COMPARE_MERGE_H

#include "meters/sum.h"
#include "profile/analysis.h"

// A note of the sum, which also stands for other inputs' notes that differ only in their numbers.
struct merged_note {
    const char *first;
    size_t row, others;
    size_t last_input;
};

// A zeroed merger is empty. It must stay where it is once used.
struct merger {
    struct profile sum; // its ticks are nanoseconds
    struct map modules, addresses, processes, threads, nodes, rows, heap_and_locks;
    VEC(struct merged_note) notes;
    struct map note_index;
    struct meter_sum states;
    bool left_apart; // some functions of different builds could not be matched
};

// Adds what the analysis's filters leave. Fails, adding nothing, where the clocks differ.
bool merger_add(struct merger *merger, const struct analysis *input, const char *name,
                struct error *error);

void merger_free(struct merger *merger);

void merge_notes(struct merger *merger, const struct profile *input);

// For each of the input's modules, then for each of its functions, its row in the sum, which gains
// those that it lacks. To be freed.
uint32_t *merge_modules(struct merger *merger, const struct profile *input);
uint32_t *merge_functions(struct merger *merger, const struct profile *input,
                          const uint32_t *modules);

#endif
