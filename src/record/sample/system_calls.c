#include "record/sample/system_calls.h"

#include "record/catalogue.h"

#include <fnmatch.h>

// With the prefixes and endings of their aliases.
static const char NAMES[] =
    "*(_)?(libc_)@(?(p)@(read|write)?(v)|@(send|recv)?(to|from|msg|mmsg)|?(p)@(poll|select)|"
    "epoll_*|accept?(4)|connect|shutdown|socket|close|open?(at)|?(f|l)stat?(at)|lseek|"
    "f?(data)sync|sendfile|splice|ioctl|fcntl|flock|kill|syscall|sched_yield|?(clock_)nanosleep|"
    "?(u)sleep|wait?(pid|id|3|4)|?(v)fork|m?(un)map|mprotect|madvise|getrandom|sem?(timed)op|"
    "sem_@(post|*wait)|pthread_cond_*|lll_lock_*)?(64)?(_nocancel|_chk)?(@*)";

bool is_in_system_call(const struct recorder *recorder, struct position position) {
    static _Thread_local struct map known; // by function
    if (recorder->settings.ticks || !position.node || position.in != IN_PROGRAM)
        return false;
    uint32_t number = LOAD(recorder->arena->nodes[position.node].function);
    const struct plan_function *function = catalogue_function(recorder->catalogue, number);
    if (!function || !(function->flags & PLAN_RUNTIME))
        return false;
    uint32_t *answer = map_at(&known, number, 0);
    if (*answer == NONE) {
        const char *symbol =
            plan_text(catalogue_module(recorder->catalogue, number)->plan, function->symbol);
        *answer = symbol && fnmatch(NAMES, symbol, FNM_EXTMATCH) == 0;
    }
    return *answer;
}
