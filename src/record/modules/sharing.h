// Lets processes map a module's stubs and patched code from a file, in place of making their own.
#ifndef TARE_RECORD_MODULES_SHARING_H
#define TARE_RECORD_MODULES_SHARING_H

#include "record/modules/numbering.h"
#include "record/modules/placement.h"
#include "record/modules/planning.h"

// For a block in a file, which has no address yet.
static inline struct block_label label_for(int32_t distance, uint32_t first_function,
                                           uint32_t local_offset) {
    return (struct block_label){.module = (uint64_t)(int64_t)distance,
                                .first_function = first_function,
                                .local_offset = local_offset};
}

// What one module's processes are offered.
struct shared_plan {
    int file; // or -1
    uint64_t inode;
    struct plan_mapping mapping;
};

// Numbers the jobs' functions. One that is kept fixed up keeps its numbers, if it can.
void number_plans(struct planning_job *jobs, size_t count, numbering_t *numbering);

// Sees that each such plan is in the cache, fixed up for this process. Without a placement, it
// only keeps those that are new. Returns whether it wrote to the cache.
bool keep_plans_fixed_up(struct planning_job *jobs, size_t count, struct placement *placement,
                         uint32_t local_offset);

// The file that the plan is mapped from, if any.
struct shared_plan shared_from_cache(const struct stored_plan *stored);

// A copy that is fixed up for the label, in a sealed file in memory, which lasts as long as the
// recorder. `room` is how many more bytes such files may take.
struct shared_plan shared_in_memory(const struct plan *plan, const struct module_file *module,
                                    const struct block_label *label, uint64_t *room);

#endif
