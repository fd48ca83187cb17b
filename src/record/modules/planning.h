// Finds or makes the plans for a process's new modules, on several CPUs.
#ifndef TARE_RECORD_MODULES_PLANNING_H
#define TARE_RECORD_MODULES_PLANNING_H

#include "cache/cache.h"

struct planning_job {
    struct plan_source source;
    uint64_t file_size;
    uint64_t bias;             // the loader's
    struct stored_plan stored; // the result
    bool unkept;               // it could not be put there
    bool doubtful;             // made while descriptors were short, so not to be kept
    bool made;                 // it was not in the cache
    uint32_t first_function;   // or 0 if it has no numbers
};

// Called now and then while planning takes long, and at the end of that with an empty text.
typedef void progress_reporter(void *context, const char *text);

// Those that it makes and that are kept fixed up are not yet in the cache.
// Returns whether it made any plan.
bool planning_run(struct planning_job *jobs, size_t count, progress_reporter *report,
                  void *context);

// Puts the plan in the cache, unless it may owe something to a passing failure.
void planning_keep(struct planning_job *job);

#endif
