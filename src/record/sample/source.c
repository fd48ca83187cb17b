#include "record/sample/source.h"

#include "process/task.h"
#include "process/tracee.h"

#include <limits.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static int try_events(void) {
    return (int)events_reach();
}

static int try_ptrace(void) {
    char byte = 0;
    return ptrace(PTRACE_SEIZE, INT_MAX, 0, 0) != 0 && errno == ESRCH &&
           tracee_read(getpid(), (uintptr_t)&byte, &byte, sizeof byte);
}

// A seccomp filter may kill whoever tries.
static int try_safely(int (*attempt)(void)) {
    if (prctl(PR_GET_SECCOMP) <= 0)
        return attempt();
    struct sigaction before;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &before);
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        _exit(attempt());
    }
    int status = 0;
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    sigaction(SIGCHLD, &before, NULL);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 0;
}

bool sources_choose(struct sources *sources, const struct record_options *options,
                    struct error *error) {
    char yama[8];
    read_proc(yama, sizeof yama, "/proc/sys/kernel/yama/ptrace_scope");
    bool any = !options->source_chosen;
    *sources = (struct sources){.needs_leave = *yama == '1' && geteuid()};
    if (any || options->source != SOURCE_PTRACE)
        sources->reach = (enum event_reach)try_safely(try_events);
    // A tracer that follows children, as strace -f does, will have the program too.
    if (any || options->source == SOURCE_PTRACE)
        sources->ptrace = (*yama < '2' || (*yama == '2' && !geteuid())) &&
                          (options->target || !tracee_status(getpid(), "TracerPid")) &&
                          try_safely(try_ptrace);
    sources->positions =
        options->clock == PROFILE_TICKS ||
        (any ? !sources->reach && !sources->ptrace : options->source == SOURCE_PROBES);
    if (!any && options->source == SOURCE_EVENTS && !sources->reach)
        return fail(error, "perf_event_open is not allowed here; leave out --sampler, or set "
                           "kernel.perf_event_paranoid to 1 and allow it in the container");
    if (!any && options->source == SOURCE_PTRACE && !sources->ptrace)
        return fail(error, "ptrace is not allowed here; leave out --sampler, or run tare with "
                           "CAP_SYS_PTRACE and outside any other tracer");
    return true;
}
