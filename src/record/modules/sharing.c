#include "record/modules/sharing.h"

#include "base/huge_pages.h"
#include "base/plan_name.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

// Each file also takes a descriptor, so none counts for less.
enum { LEAST_CHARGE = 1 << 20 };

void number_plans(struct planning_job *jobs, size_t count, numbering_t *numbering) {
    for (struct planning_job *job = jobs; job < jobs + count; job++) {
        const struct plan *plan = job->stored.plan;
        if (numbering_claim(numbering, label_of(plan)->first_function, plan->functions.count))
            job->first_function = label_of(plan)->first_function;
    }
    for (struct planning_job *job = jobs; job < jobs + count; job++) {
        const struct plan *plan = job->stored.plan;
        if (!job->first_function && !plan->refusal)
            job->first_function = plan_is_kept_fixed_up(plan)
                                      ? numbering_take_lasting(numbering, plan->functions.count)
                                      : numbering_take_lowest(numbering, plan->functions.count);
    }
}

bool keep_plans_fixed_up(struct planning_job *jobs, size_t count, struct placement *placement,
                         uint32_t local_offset) {
    int32_t *distances = zeroed(count, sizeof *distances);
    for (size_t i = 0; placement && i < count; i++) {
        const struct stored_plan *stored = &jobs[i].stored;
        if (placement_claim(placement, stored->plan, jobs[i].bias + stored->plan->base,
                            stored->trailer.mapping.distance))
            distances[i] = stored->trailer.mapping.distance;
    }
    bool wrote = false;
    for (size_t i = 0; i < count; i++) {
        struct planning_job *job = &jobs[i];
        struct plan *plan = job->stored.plan;
        if (!plan_is_kept_fixed_up(plan))
            continue;
        if (placement && !distances[i])
            distances[i] = placement_choose(placement, plan, job->bias + plan->base);
        struct block_label label = label_for(distances[i], job->first_function, local_offset);
        if (!job->made && (!distances[i] || block_suits(plan, &label)))
            continue;
        block_fix_up(plan, &label);
        planning_keep(job);
        job->unkept &= job->made;
        wrote = true;
    }
    free(distances);
    return wrote;
}

static struct shared_plan shared_from(int file, struct plan_mapping mapping) {
    struct stat status;
    return file >= 0 && fstat(file, &status) == 0
               ? (struct shared_plan){file, status.st_ino, mapping}
               : (struct shared_plan){.file = -1};
}

struct shared_plan shared_from_cache(const struct stored_plan *stored) {
    return shared_from(stored->file, stored->trailer.mapping);
}

// Each process maps and unmaps such a file's pages in runs, which is much quicker within one huge
// page.
static void gather_into_huge_pages(int file) {
    off_t end = lseek(file, 0, SEEK_END);
    size_t size = ((size_t)end + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    if (end < HUGE_PAGE / 2 || ftruncate(file, (off_t)size) != 0)
        return;
    void *start = map_for_huge_pages(file, 0, size);
    if (start == MAP_FAILED)
        return;
    gather_huge_pages(start, size);
    munmap(start, size);
}

static bool fill_and_seal(int file, const struct plan *plan, int module,
                          struct plan_trailer *trailer) {
    if (!plan_file_write(file, plan, module, trailer))
        return false;
    gather_into_huge_pages(file);
    return fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE) == 0;
}

struct shared_plan shared_in_memory(const struct plan *plan, const struct module_file *module,
                                    const struct block_label *label, uint64_t *room) {
    uint64_t charge = MAX((uint64_t)plan->size + plan->segments[0].span.size, LEAST_CHARGE);
    charge += charge > LEAST_CHARGE ? HUGE_PAGE : 0;
    if (!label->module || charge > *room)
        return (struct shared_plan){.file = -1};
    char *name = text_of("%.64s" PLAN_FILE_SUFFIX, basename(module->path));
    int file = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    free(name);
    // Another process may be halfway through reading the plan itself.
    struct plan *copy = memcpy(zeroed(1, plan->size), plan, plan->size);
    block_fix_up(copy, label);
    struct plan_trailer trailer = {0};
    if (file >= 0 && !fill_and_seal(file, copy, module->descriptor, &trailer)) {
        close(file);
        file = -1;
    }
    free(copy);
    *room -= charge;
    return shared_from(file, trailer.mapping);
}
