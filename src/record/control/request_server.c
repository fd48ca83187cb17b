#include "record/control/request_server.h"

#include "meters/arena.h"
#include "record/catalogue.h"
#include "record/control/control.h"
#include "record/harvest/saving.h"
#include "record/intercepts/intercepts.h"
#include "record/launch/executable.h"
#include "record/modules/loading.h"
#include "record/sample/sampler.h"
#include "record/tracker.h"
#include "record/unprobed.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

// Copied out of the arena, where it could change.
struct request {
    uint32_t kind, process, pid, number, offset;
    char text[PATH_SIZE];
};

// When this thread ends, the kernel marks the arena, and no program waits for it any longer.
static void stand_watch(struct arena *arena) {
    static struct robust_list_head head;
    static struct robust_list entry;
    head = (struct robust_list_head){.list.next = &entry,
                                     .futex_offset = (char *)&arena->recorder - (char *)&entry};
    entry.next = &head.list;
    syscall(SYS_set_robust_list, &head, sizeof head);
    COMPARE_AND_SWAP(arena->recorder, 0, (uint32_t)gettid());
}

static bool copy_plan(struct recorder *recorder, const struct request *request, char *data) {
    recorder_lock(recorder);
    const struct planned *planned = catalogue_module(recorder->catalogue, request->number);
    recorder_unlock(recorder);
    if (!planned || request->offset >= planned->plan->functions.offset)
        return false;
    memcpy(data, (const char *)planned->plan + request->offset,
           at_most(planned->plan->functions.offset - request->offset, REQUEST_SIZE));
    return true;
}

// Returns how many there are. Their names are to be freed.
static size_t read_queries(const struct request *request, const char *data,
                           struct loaded_module *modules) {
    size_t count = 0;
    for (size_t used = 0; count < at_most(request->number, MOST_OFFERS) &&
                          used + sizeof(struct module_query) < REQUEST_SIZE;
         count++) {
        struct module_query query;
        memcpy(&query, data + used, sizeof query);
        used += sizeof query;
        char *name = text_of("%.*s", (int)(REQUEST_SIZE - used), data + used);
        modules[count] = (struct loaded_module){name, query.bias, query.address};
        used += strlen(name) + 1;
    }
    return count;
}

static void note_failure(struct recorder *recorder, const struct request *request) {
    const struct planned *planned = catalogue_module(recorder->catalogue, request->number);
    if (!planned)
        return;
    profile_note(&recorder->profile, "%s ran without probes in at least one process: %s.",
                 basename(planned->path), request->text);
    profile_add_gap(&recorder->profile, NULL, GAP_ALL, "%s ran without probes (%s)",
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
    verdict_add_gap(verdict, request->text, &recorder->profile);
    if (verdict.key)
        STORE(recorder->arena->known_programs.keys[verdict.key % KNOWN_PROGRAMS], verdict.key);
    if (verdict.sampled)
        intercepts_note_unprobed(recorder, basename(request->text));
    if (verdict.followed || verdict.reason)
        track_pid(recorder, request->pid, verdict.followed || verdict.sampled);
    unprobed_follow(recorder, request->pid, verdict.sampled ? FOLLOW_AFTER_EXEC : FOLLOW_NOT);
    return verdict.followed;
}

// The process and its first thread are in the arena already, and are watched once it has a program.
static void admit(struct recorder *recorder, const struct request *request) {
    if (!recorder->options.target) // which is stopped, and should not wait for the disk
        save_begin(recorder);
    uint32_t *image = &recorder->arena->processes[request->process % ARENA_PROCESSES].image;
    STORE(*image, track_program(recorder, request->pid));
    track_changes(recorder);
    syscall(SYS_futex, image, FUTEX_WAKE, INT32_MAX);
}

static void reply(struct request_slot *slot, uint64_t answer) {
    STORE(slot->answer, answer);
    STORE(slot->stage, REQUEST_ANSWERED);
    syscall(SYS_futex, &slot->stage, FUTEX_WAKE, INT32_MAX);
}

static void write_offers(struct batch *batch, size_t count, char *data) {
    static struct module_offer offers[MOST_OFFERS];
    batch_offer(batch, offers);
    memcpy(data, offers, count * sizeof *offers);
}

// A process whose modules are all known installs their probes while it is being admitted. Not so
// where the probes will be taken out again, since that must not miss any process.
static void offer_modules(struct recorder *recorder, const struct request *request,
                          struct request_slot *slot) {
    static struct loaded_module modules[MOST_OFFERS];
    char *data = request_data(recorder->arena, slot);
    size_t count = read_queries(request, data, modules);
    struct batch *batch = batch_open(recorder, request->pid, request->offset, modules, count);
    bool early = batch_is_known(batch) && !recorder->options.target && !recorder->options.boot;
    if (early) {
        write_offers(batch, count, data);
        reply(slot, count == request->number);
    }
    recorder_lock(recorder);
    track_changes(recorder);
    bool wanted = !recorder->finished;
    if (wanted && request->kind == REQUEST_PROCESS)
        admit(recorder, request);
    if (wanted && !early) {
        recorder_unlock(recorder);
        write_offers(batch, count, data);
        recorder_lock(recorder);
    }
    if (wanted)
        batch_note(batch);
    recorder_unlock(recorder);
    if (!early)
        reply(slot, wanted && count == request->number);
    batch_close(batch);
    for (size_t i = 0; i < count; i++)
        free((char *)modules[i].name);
}

static uint64_t answer_locked(struct recorder *recorder, const struct request *request) {
    switch (request->kind) {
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
                          watched_process(recorder->watched, request->process));
        return 1;
    default:
        return 0;
    }
}

static uint64_t answer(struct recorder *recorder, struct request *request, char *data) {
    if (request->kind == REQUEST_READ)
        return copy_plan(recorder, request, data);
    if (request->kind == REQUEST_TRACE) {
        sampler_give_way(recorder, request->number);
        return 1;
    }
    memcpy(request->text, data, sizeof request->text - 1);
    recorder_lock(recorder);
    track_changes(recorder);
    uint64_t result = recorder->finished ? 0 : answer_locked(recorder, request);
    recorder_unlock(recorder);
    return result;
}

static void serve(struct recorder *recorder, struct request_slot *slot) {
    struct request request = {LOAD(slot->kind),   LOAD(slot->process), LOAD(slot->pid),
                              LOAD(slot->number), LOAD(slot->offset),  ""};
    if (request.kind == REQUEST_PROCESS || request.kind == REQUEST_MODULES)
        offer_modules(recorder, &request, slot);
    else
        reply(slot, answer(recorder, &request, request_data(recorder->arena, slot)));
}

static void *serve_requests(void *argument) {
    struct recorder *recorder = argument;
    struct arena *arena = recorder->arena;
    for (;;) {
        uint32_t rings = LOAD(arena->doorbell);
        for (struct request_slot *slot = arena->request_slots;
             slot < arena->request_slots + ARENA_REQUESTS; slot++) {
            if (LOAD(slot->stage) == REQUEST_SENT)
                serve(recorder, slot);
        }
        syscall(SYS_futex, &arena->doorbell, FUTEX_WAIT, rings, NULL);
    }
    return NULL;
}

void request_server_start(struct recorder *recorder) {
    stand_watch(recorder->arena);
    start_thread(serve_requests, recorder);
}
