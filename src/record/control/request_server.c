#include "record/control/request_server.h"

#include "meters/arena.h"
#include "record/catalogue.h"
#include "record/control/control.h"
#include "record/harvest/saving.h"
#include "record/launch/executable.h"
#include "record/sample/instructions.h"
#include "record/tracker.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

// Copied out of the arena, where it could change.
struct request {
    uint32_t kind, process, pid, number, offset;
    uint64_t address;
    char text[PATH_SIZE];
};

// If this thread ends, the kernel marks the arena, and no program waits for it any longer.
static void stand_watch(struct arena *arena) {
    static struct robust_list_head head;
    static struct robust_list entry;
    head = (struct robust_list_head){.list.next = &entry,
                                     .futex_offset = (char *)&arena->recorder - (char *)&entry};
    entry.next = &head.list;
    syscall(SYS_set_robust_list, &head, sizeof head);
    STORE(arena->recorder, (uint32_t)gettid());
}

static bool copy_plan(const struct recorder *recorder, struct request_slot *slot, uint32_t first,
                      uint32_t offset) {
    const struct planned *planned = catalogue_module(recorder, first);
    if (!planned || offset >= planned->plan->functions.offset)
        return false;
    memcpy(request_data(recorder->arena, slot), (const char *)planned->plan + offset,
           at_most(planned->plan->functions.offset - offset, REQUEST_SIZE));
    return true;
}

static void note_failure(struct recorder *recorder, const struct request *request) {
    const struct planned *planned = catalogue_module(recorder, request->number);
    if (!planned)
        return;
    profile_note(&recorder->profile, "%s ran without probes in at least one process: %s.",
                 basename(planned->path), request->text);
}

static bool consider_exec(struct recorder *recorder, const struct request *request) {
    struct verdict verdict =
        request->kind == REQUEST_NESTED
            ? (struct verdict){.reason = "another recording of tare has it"}
            : judge_executable(recorder, request->pid, (int)request->number, request->text);
    if (verdict.reason) {
        char *note = verdict_note(verdict, request->text);
        profile_note(&recorder->profile, "%s", note);
        free(note);
    }
    if (verdict.followed || verdict.reason)
        track_pid(recorder, request->pid, verdict.followed || verdict.sampled);
    instructions_follow(recorder, request->pid, verdict.sampled ? SUBJECT_EXEC : SUBJECT_NONE);
    return verdict.followed;
}

static uint64_t answer_locked(struct recorder *recorder, const struct request *request) {
    switch (request->kind) {
    case REQUEST_PROCESS:
        if (!recorder->options.target) // which is stopped, and should not wait for the disk
            save_begin(recorder);
        return track_program(recorder, request->pid);
    case REQUEST_FAILED:
        note_failure(recorder, request);
        return 1;
    case REQUEST_EXEC:
    case REQUEST_NESTED:
        return consider_exec(recorder, request);
    case REQUEST_METERS:
        return track_meters(recorder, request->process);
    case REQUEST_EVENT:
        if (request->number == METER_READY)
            control_ready(recorder, request->pid);
        else if (request->number <= METER_RESET)
            control_apply(recorder, request->number,
                          recorder->processes[request->process % ARENA_PROCESSES]);
        return 1;
    default:
        return 0;
    }
}

static uint64_t answer(struct recorder *recorder, struct request_slot *slot) {
    struct request request = {LOAD(slot->kind),
                              LOAD(slot->process),
                              LOAD(slot->pid),
                              LOAD(slot->number),
                              LOAD(slot->offset),
                              LOAD(slot->address),
                              ""};
    if (request.kind == REQUEST_READ)
        return copy_plan(recorder, slot, request.number, request.offset);
    memcpy(request.text, request_data(recorder->arena, slot), sizeof request.text - 1);
    recorder_lock(recorder);
    track_changes(recorder);
    bool finished = recorder->finished;
    uint64_t result = finished ? 0 : answer_locked(recorder, &request);
    recorder_unlock(recorder);
    if (finished || request.kind != REQUEST_MODULE)
        return result;
    uint32_t first = catalogue_load(recorder, request.pid, request.text, request.address);
    return first && copy_plan(recorder, slot, first, 0) ? first : 0;
}

void *serve_requests(void *argument) {
    struct recorder *recorder = argument;
    struct arena *arena = recorder->arena;
    stand_watch(arena);
    for (;;) {
        uint32_t rings = LOAD(arena->doorbell);
        for (struct request_slot *slot = arena->request_slots;
             slot < arena->request_slots + ARENA_REQUESTS; slot++) {
            if (LOAD(slot->stage) != REQUEST_SENT)
                continue;
            STORE(slot->answer, answer(recorder, slot));
            STORE(slot->stage, REQUEST_ANSWERED);
            syscall(SYS_futex, &slot->stage, FUTEX_WAKE, INT32_MAX);
        }
        syscall(SYS_futex, &arena->doorbell, FUTEX_WAIT, rings, NULL);
    }
    return NULL;
}
