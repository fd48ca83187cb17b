#include "runtime/limits.h"

#include "runtime/modules.h"
#include "runtime/shadow/region.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mman.h>
#include <sys/resource.h>

enum { LIMITS = 2 };

// The linker defines it: the end of the runtime's own data.
extern const char _end[] __attribute__((visibility("hidden")));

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

// The sparse mappings are all larger than any limit that they could break.
static bool is_ours(uintptr_t start, uintptr_t end, uint64_t limit) {
    uintptr_t module;
    return end - start > limit || (end > (uintptr_t)__ehdr_start && start < (uintptr_t)_end) ||
           (!modules_hold(start) && modules_plan_at(start, &module));
}

// Returns the size of all mappings, and locks the program's own if `limit` is given. Each line
// begins with the two ends, in hexadecimal.
static uint64_t visit_mappings(uint64_t limit) {
    long file = SYSTEM_CALL(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return UINT64_MAX;
    char text[256] = "";
    uint64_t ends[2] = {0}, total = 0;
    size_t field = 0;
    for (long size; (size = SYSTEM_CALL(SYS_read, file, text, sizeof text)) > 0;) {
        for (const char *next = text; next < text + size; next++) {
            if (*next == '\n') {
                total += ends[1] - ends[0];
                if (limit && !is_ours(ends[0], ends[1], limit))
                    SYSTEM_CALL(SYS_mlock, ends[0], ends[1] - ends[0]);
                ends[0] = ends[1] = field = 0;
            } else if (*next == '-' || *next == ' ') {
                field++;
            } else if (field < 2) {
                ends[field] = ends[field] * 16 + (uint64_t)(*next - (*next < 'a' ? '0' : 'a' - 10));
            }
        }
    }
    SYSTEM_CALL(SYS_close, file);
    return total;
}

// Without MCL_ONFAULT it would fill every shadow. And the kernel holds all mappings against the
// limit, so where only the runtime's break that, the program's are locked one by one.
void limits_lock_memory(struct saved *saved) {
    uint64_t flags = saved->argument[0];
    if (!(flags & (MCL_CURRENT | MCL_FUTURE)))
        return;
    long result = SYSTEM_CALL(SYS_mlockall, flags | MCL_ONFAULT);
    struct rlimit limit = {0};
    uint64_t ours = runtime.mapped[0] + (uint64_t)(_end - (const char *)__ehdr_start);
    if (result == -ENOMEM && !runtime.sandboxed &&
        SYSTEM_CALL(SYS_prlimit64, 0, RLIMIT_MEMLOCK, NULL, &limit) == 0 &&
        visit_mappings(0) <= ours + limit.rlim_cur) {
        visit_mappings(limit.rlim_cur);
        result = flags & MCL_FUTURE ? SYSTEM_CALL(SYS_mlockall, MCL_FUTURE | MCL_ONFAULT) : 0;
    }
    saved->performed = true;
    saved->number = (uint64_t)result;
}
