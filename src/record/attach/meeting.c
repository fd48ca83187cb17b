#include "record/attach/meeting.h"

#include "record/attach/x86_64/registers.h"
#include "record/clock.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

enum { LOOK_NS = 100 * MICROSECOND };
enum { STACK_SIZE = 32 << 10 }; // for each thread, since its own may be nearly full

static bool choose_host(struct meeting *meeting, bool last_resort) {
    VEC_EACH (thread, meeting->tracee.threads)
        if (!meeting->host && target_has_room(meeting->target, thread))
            meeting->host = thread;
    if (!meeting->host && last_resort)
        meeting->host = meeting->tracee.threads.items;
    return meeting->host;
}

static bool gather(struct meeting *meeting, resumptions_t *resumptions) {
    const struct target *target = meeting->target;
    uint64_t top = meeting->workspace;
    VEC_EACH (thread, meeting->tracee.threads) {
        struct hijack hijack;
        if (!registers_sp(&thread->registers))
            continue; // a worker of io_uring, which runs none of the program
        if (!hijack_begin(&hijack, thread, &target->gadgets, top += STACK_SIZE))
            return false;
        VEC_PUSH(meeting->hijacks, hijack);
        VEC_PUSH(*resumptions, (struct resumption){.place = hijack.ip_place});
        hijack_find_handlers(&hijack, &target->mappings, resumptions);
        if (!hijack_aim(&hijack, target->meeting, 0, 0))
            return false;
    }
    meeting->sheet.resumption_count = (uint32_t)resumptions->count;
    return resumptions->count <= MOST_PLACES &&
           tracee_write(target->pid, target->orders + offsetof(struct orders, resumptions),
                        resumptions->items, resumptions->count * sizeof *resumptions->items);
}

static bool read_sheet(struct meeting *meeting) {
    return tracee_read(meeting->target->pid, meeting->target->orders, &meeting->sheet,
                       sizeof meeting->sheet);
}

enum attempt meeting_open(struct meeting *meeting, struct target *target, bool last_resort,
                          struct error *error) {
    *meeting = (struct meeting){.target = target, .tracee.pid = target->pid};
    if (!tracee_stop(&meeting->tracee, error))
        return AGAIN;
    VEC_EACH (thread, meeting->tracee.threads)
        if (!target_may_call(target, thread, error))
            return FAILED;
    fail(error, "process %d never came to a place where its code could be changed; try again",
         target->pid);
    target_refresh(target);
    // The order of a tracer that has died may still be under way.
    if (!target->orders || !gadgets_remain(&target->gadgets, target->pid) || !read_sheet(meeting) ||
        meeting->sheet.order != ORDER_NONE || !choose_host(meeting, last_resort))
        return AGAIN;
    meeting->workspace_size = meeting->tracee.threads.count * STACK_SIZE;
    meeting->workspace = target_allocate(target, meeting->host, meeting->workspace_size);
    resumptions_t resumptions = {0};
    bool gathered = meeting->workspace && gather(meeting, &resumptions);
    VEC_FREE(resumptions);
    return gathered ? DONE : AGAIN;
}

void meeting_close(struct meeting *meeting) {
    VEC_EACH (hijack, meeting->hijacks)
        (meeting->lost ? hijack_abandon : hijack_end)(hijack);
    if (meeting->workspace && !meeting->lost)
        target_free(meeting->target, meeting->host, meeting->workspace, meeting->workspace_size);
    VEC_EACH (thread, meeting->tracee.threads)
        if (!meeting->lost)
            target_mend_transfer(meeting->target, thread);
    VEC_FREE(meeting->hijacks);
    tracee_resume(&meeting->tracee);
}

static bool write_sheet(const struct meeting *meeting) {
    return tracee_write(meeting->target->pid, meeting->target->orders, &meeting->sheet,
                        sizeof meeting->sheet);
}

// Probing takes hundreds of system calls, and on a busy machine a stop at each would double the
// stall.
static bool run_freely(struct meeting *meeting, pid_t tid) {
    ptrace(PTRACE_CONT, tid, 0, 0);
    while (read_sheet(meeting) && meeting->sheet.order != ORDER_NONE && !meeting->sheet.pausing) {
        int status = thread_wait(tid, now_ns() + LOOK_NS);
        if (status >= 0)
            ptrace(PTRACE_CONT, tid, 0, status >> 16 ? 0 : WSTOPSIG(status));
        else if (errno == ESRCH)
            return false;
    }
    if (!thread_stop_again(&(struct stopped_thread){.tid = tid}, true) || !meeting->sheet.pausing)
        return false;
    meeting->sheet.pausing = false;
    return write_sheet(meeting);
}

enum reply meeting_order(struct meeting *meeting, enum order order) {
    const struct hijack *first = meeting->hijacks.items;
    meeting->sheet.order = order;
    meeting->sheet.pausing = false;
    meeting->lost = meeting->lost || !write_sheet(meeting) ||
                    (order == ORDER_PROBE && !run_freely(meeting, first->thread->tid)) ||
                    !hijack_run(first) || !read_sheet(meeting) ||
                    !hijack_aim(first, meeting->target->meeting, 0, 0);
    return meeting->lost ? REPLY_FAILED : meeting->sheet.reply;
}

void meeting_admit(struct meeting *meeting, const struct hijack *hijack,
                   const struct open_frame *frames, size_t count) {
    const struct target *target = meeting->target;
    meeting->lost = meeting->lost ||
                    !tracee_write(target->pid, target->orders + offsetof(struct orders, frames),
                                  frames, count * sizeof *frames) ||
                    !hijack_aim(hijack, target->meeting, count, 0) || !hijack_run(hijack);
}
