#include "record/harvest/prefault.h"

#include "record/harvest/trees.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

// Pages that are there already cost little, so an array that has moved is simply begun again.
static void aim(struct prefaulted *array, void *start, size_t used, size_t wanted) {
    *array = (struct prefaulted){start, MAX(array->start == start ? array->done : 0, used), wanted};
}

void prefault_plan(struct prefault *prefault, struct recorder *recorder) {
    uint32_t largest = 0;
    EACH_PROCESS (process, recorder)
        largest = MAX(largest, LOAD(recorder->arena->processes[(*process)->slot].nodes));
    size_t nodes = at_most(largest, recorder->settings.max_nodes);
    if (nodes < LARGE_TREE || recorder->finished) {
        *prefault = (struct prefault){0};
        return;
    }
    struct profile *profile = &recorder->profile;
    const visits_t *visits = trees_reserve(recorder->trees, nodes);
    VEC_RESERVE(profile->nodes, profile->nodes.count + nodes);
    aim(&prefault->arrays[0], visits->items, 0, nodes * sizeof(struct visit));
    aim(&prefault->arrays[1], profile->nodes.items, profile->nodes.count * sizeof(struct node),
        (profile->nodes.count + nodes) * sizeof(struct node));
}

void prefault_run(struct prefault *prefault) {
    for (size_t i = 0; i < PREFAULTED_ARRAYS; i++) {
        struct prefaulted *array = &prefault->arrays[i];
        if (array->done >= array->wanted)
            continue;
        char *start = array->start + array->done;
        size_t within_page = (uintptr_t)start % (size_t)getpagesize();
        madvise(start - within_page, within_page + array->wanted - array->done,
                MADV_POPULATE_WRITE);
        array->done = array->wanted;
    }
}
