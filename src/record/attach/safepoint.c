#include "record/attach/safepoint.h"

#include "process/registers.h"
#include "record/clock.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

enum { LOOK_NS = 100 * MICROSECOND };
enum { STACK_SIZE = 32 << 10 }; // for each thread, since its own may be nearly full

static bool choose_host(struct safepoint *safepoint, bool last_resort) {
    VEC_EACH (thread, safepoint->tracee.threads)
        if (!safepoint->host && target_has_room(safepoint->target, thread))
            safepoint->host = thread;
    if (!safepoint->host && last_resort)
        safepoint->host = safepoint->tracee.threads.items;
    return safepoint->host;
}

static bool gather(struct safepoint *safepoint, resumptions_t *resumptions) {
    const struct target *target = safepoint->target;
    uint64_t top = safepoint->workspace;
    VEC_EACH (thread, safepoint->tracee.threads) {
        struct hijack hijack;
        if (!registers_sp(&thread->registers))
            continue; // a worker of io_uring, which runs none of the program
        if (!hijack_begin(&hijack, thread, &target->gadgets, top += STACK_SIZE))
            return false;
        VEC_PUSH(safepoint->hijacks, hijack);
        VEC_PUSH(*resumptions, (struct resumption){.place = hijack.ip_place});
        hijack_find_handlers(&hijack, &target->mappings, resumptions);
        if (!hijack_aim(&hijack, target->safepoint, 0, 0))
            return false;
    }
    safepoint->header.resumption_count = (uint32_t)resumptions->count;
    return resumptions->count <= MOST_PLACES &&
           tracee_write(target->tid,
                        target->commands + offsetof(struct attach_commands, resumptions),
                        resumptions->items, resumptions->count * sizeof *resumptions->items);
}

static void list_writable_code(const struct target *target, uint64_t *addresses) {
    const struct mapping *last = NULL;
    size_t count = 0;
    VEC_EACH (mapping, target->mappings) {
        if (!mapping->executable || !mapping->writable || !mapping->inode ||
            (last && map_same_file(mapping, last)) || count == MOST_WRITABLE)
            continue;
        addresses[count++] = mapping->start;
        last = mapping;
    }
    addresses[count] = 0;
}

static bool read_header(struct safepoint *safepoint) {
    return tracee_read(safepoint->target->tid, safepoint->target->commands, &safepoint->header,
                       sizeof safepoint->header);
}

enum attempt safepoint_open(struct safepoint *safepoint, struct target *target, bool last_resort,
                            struct error *error) {
    *safepoint = (struct safepoint){.target = target, .tracee.pid = target->pid};
    if (!tracee_stop(&safepoint->tracee, error))
        return AGAIN;
    VEC_EACH (thread, safepoint->tracee.threads)
        if (!target_may_call(target, thread, error))
            return FAILED;
    fail(error, "process %d never came to a place where its code could be changed; try again",
         target->pid);
    target_refresh(target);
    // The command of a tracer that has died may still be under way.
    if (!target->commands || !gadgets_remain(&target->gadgets, target->tid) ||
        !read_header(safepoint) || safepoint->header.command != COMMAND_NONE ||
        !choose_host(safepoint, last_resort))
        return AGAIN;
    safepoint->header.generates_code = target_generates_code(target);
    safepoint->header.sandboxed = thread_is_sandboxed(safepoint->host);
    list_writable_code(target, safepoint->header.writable_code);
    safepoint->workspace_size = safepoint->tracee.threads.count * STACK_SIZE;
    safepoint->workspace = target_allocate(target, safepoint->host, safepoint->workspace_size);
    resumptions_t resumptions = {0};
    bool gathered = safepoint->workspace && gather(safepoint, &resumptions);
    VEC_FREE(resumptions);
    return gathered ? DONE : AGAIN;
}

void safepoint_close(struct safepoint *safepoint) {
    VEC_EACH (hijack, safepoint->hijacks)
        (safepoint->lost ? hijack_abandon : hijack_end)(hijack);
    if (safepoint->workspace && !safepoint->lost)
        target_free(safepoint->target, safepoint->host, safepoint->workspace,
                    safepoint->workspace_size);
    VEC_EACH (thread, safepoint->tracee.threads)
        if (!safepoint->lost)
            target_mend_transfer(safepoint->target, thread);
    VEC_FREE(safepoint->hijacks);
    tracee_resume(&safepoint->tracee);
}

static bool write_header(const struct safepoint *safepoint) {
    return tracee_write(safepoint->target->tid, safepoint->target->commands, &safepoint->header,
                        sizeof safepoint->header);
}

// Probing takes hundreds of system calls, and on a busy machine a stop at each would double the
// stall.
static bool run_freely(struct safepoint *safepoint, pid_t tid) {
    ptrace(PTRACE_CONT, tid, 0, 0);
    while (read_header(safepoint) && safepoint->header.command != COMMAND_NONE &&
           !safepoint->header.pausing) {
        int status = thread_wait(tid, now_ns() + LOOK_NS);
        if (status >= 0)
            ptrace(PTRACE_CONT, tid, 0, status >> 16 ? 0 : WSTOPSIG(status));
        else if (errno == ESRCH)
            return false;
    }
    if (!thread_stop_again(&(struct stopped_thread){.tid = tid}, true) ||
        !safepoint->header.pausing)
        return false;
    safepoint->header.pausing = false;
    return write_header(safepoint);
}

enum reply safepoint_command(struct safepoint *safepoint, enum attach_command command) {
    const struct hijack *first = safepoint->hijacks.items;
    safepoint->header.command = command;
    safepoint->header.pausing = false;
    safepoint->lost = safepoint->lost || !write_header(safepoint) ||
                      (command == COMMAND_PROBE && !run_freely(safepoint, first->thread->tid)) ||
                      !hijack_run(first) || !read_header(safepoint) ||
                      !hijack_aim(first, safepoint->target->safepoint, 0, 0);
    return safepoint->lost ? REPLY_FAILED : safepoint->header.reply;
}

void safepoint_admit_all(struct safepoint *safepoint) {
    VEC_EACH (hijack, safepoint->hijacks)
        safepoint->lost = safepoint->lost || !hijack_run(hijack);
}
