#include "runtime/limits.h"

#include "runtime/shadow/region.h"

#include <sys/resource.h>

enum { LIMITS = 2 };

static const uint64_t resources[LIMITS] = {RLIMIT_AS, RLIMIT_DATA};

// What each limit has been raised by.
static uint64_t surplus[LIMITS];

static rlim_t moved(rlim_t limit, uint64_t up, uint64_t down) {
    return limit > INT64_MAX || limit < down ? limit : limit + up - down;
}

static struct rlimit both_moved(struct rlimit limit, uint64_t up, uint64_t down) {
    return (struct rlimit){moved(limit.rlim_cur, up, down), moved(limit.rlim_max, up, down)};
}

void limits_change(struct saved *saved) {
    uint64_t pid = (uint32_t)saved->argument[0], resource = (uint32_t)saved->argument[1];
    const struct rlimit *wanted = (const struct rlimit *)saved->argument[2];
    struct rlimit *shown = (struct rlimit *)saved->fourth_argument, old = {0};
    size_t which = resource == RLIMIT_DATA;
    if (resource != resources[which] || (pid && pid != runtime.pid) || (!wanted && !surplus[which]))
        return;
    if (wanted && wanted->rlim_cur <= INT64_MAX && !surplus[0] && !surplus[1])
        regions_reserve();
    uint64_t share = surplus[which] ? surplus[which] : runtime.mapped[which];
    struct rlimit raised = wanted ? both_moved(*wanted, share, 0) : old;
    if (SYSTEM_CALL(SYS_prlimit64, 0, resource, wanted ? &raised : NULL, &old) != 0)
        return; // the program's own call gives the result
    if (shown)
        *shown = both_moved(old, 0, surplus[which]);
    surplus[which] = share;
    saved->performed = true;
    saved->number = 0;
}

void limits_restore(bool owner) {
    for (size_t i = 0; i < LIMITS; i++) {
        struct rlimit limit = {0};
        if (!surplus[i] || SYSTEM_CALL(SYS_prlimit64, 0, resources[i], NULL, &limit) != 0)
            continue;
        limit = both_moved(limit, 0, surplus[i]);
        SYSTEM_CALL(SYS_prlimit64, 0, resources[i], &limit, NULL);
        if (owner)
            surplus[i] = 0;
    }
}
