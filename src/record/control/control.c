#include "record/control/control.h"

#include "base/file.h"
#include "protocol/live_socket.h"
#include "record/calls/call_tables.h"
#include "record/harvest/boot.h"
#include "record/harvest/harvest.h"
#include "record/harvest/saving.h"
#include "record/harvest/trees.h"
#include "record/intercepts/intercepts.h"
#include "record/sample/sampler.h"
#include "record/sample/time_account.h"
#include "record/tracker.h"
#include "record/unprobed.h"

#include <string.h>
#include <unistd.h>

int control_listen(uint32_t pid) {
    enum { BACKLOG = 16 };
    char *name = live_socket_of((pid_t)pid);
    struct sockaddr_un address;
    socklen_t size = live_address(name, &address);
    free(name);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0 ||
        (bind(listener, (struct sockaddr *)&address, size) == 0 && listen(listener, BACKLOG) == 0))
        return listener;
    close(listener);
    return -1;
}

// The program runs on meanwhile. Its other figures stand still while its counts are marked, here
// and at a reset, so that the counts cover them.
static void switch_recording(struct recorder *recorder, uint64_t now) {
    STORE(recorder->arena->stopped, true);
    EACH_THREAD (thread, recorder)
        marks_switch(recorder, *thread);
    recorder->on = !recorder->on;
    intercepts_switch(recorder);
    // The recorded time covers the clock of locks, which has switched only now.
    stopwatch_set(&recorder->recorded, recorder->on, recorder->on ? now : now_ns());
    STORE(recorder->arena->stopped, !recorder->on);
}

static void reset_recording(struct recorder *recorder, uint64_t now) {
    STORE(recorder->arena->stopped, true);
    harvest_forget(recorder);
    calls_reset(recorder);
    EACH_THREAD (thread, recorder) {
        account_clear(&(*thread)->account);
        memset(recorder->arena->threads[(*thread)->slot].slowest, 0,
               sizeof recorder->arena->threads->slowest);
    }
    struct arena_timing *timing = arena_timing(recorder->arena, &recorder->settings);
    for (uint32_t i = 0; recorder->settings.timed && i < ARENA_TIMED; i++)
        if (LOAD(timing->latency_owners[i]))
            memset(&timing->latencies[i], 0, sizeof *timing->latencies);
    STORE(recorder->arena->lost_events, 0);
    stopwatch_reset(&recorder->recorded, now);
    EACH_THREAD (thread, recorder)
        marks_reset(recorder, *thread);
    STORE(recorder->arena->stopped, !recorder->on);
}

bool control_apply(struct recorder *recorder, enum meter_event event,
                   const struct watched_process *origin) {
    bool was_on = recorder->on;
    uint64_t now = now_ns();
    track_changes(recorder);
    if (recorder->finished || event == (was_on ? METER_START : METER_STOP))
        return was_on;
    EACH_THREAD (thread, recorder)
        sampler_settle(recorder, *thread, now);
    unprobed_control(recorder, event);
    EACH_PROCESS (process, recorder)
        if ((*process)->meters && *process != origin)
            meters_control((*process)->meters, event);
    (event == METER_RESET ? reset_recording : switch_recording)(recorder, now);
    return was_on;
}

void control_freeze(struct recorder *recorder) {
    if (recorder->finished || !recorder->on)
        return;
    uint64_t now = now_ns();
    track_changes(recorder);
    EACH_THREAD (thread, recorder)
        sampler_settle(recorder, *thread, now);
    unprobed_control(recorder, METER_STOP);
    switch_recording(recorder, now);
}

void control_ready(struct recorder *recorder, uint32_t pid) {
    if (recorder->options.boot <= UNTIL_EXIT || recorder->finished)
        return;
    boot_set_ready(recorder->boot, pid);
    STORE(recorder->arena->withdrawing, true);
    save_final(recorder);
    recorder_wake(recorder);
}

void control_serve(struct recorder *recorder, int listener) {
    static const char *const requests[] = {
        [METER_START] = "start\n", [METER_STOP] = "stop\n", [METER_RESET] = "reset\n"};
    static const struct timeval patience = {.tv_sec = 5}; // a busy machine may hold the client up
    int client = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (client < 0)
        return;
    char request[16] = "";
    setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    if (live_peer_is_ours(client) && read(client, request, sizeof request - 1) > 0) {
        recorder_lock(recorder);
        if (strcmp(request, "snapshot\n") == 0)
            save_snapshot(recorder, client);
        for (enum meter_event event = METER_START; event <= METER_RESET; event++) {
            if (strcmp(request, requests[event]) != 0)
                continue;
            const char *before = control_apply(recorder, event, NULL) ? "on\n" : "off\n";
            write_all(client, before, strlen(before));
        }
        recorder_unlock(recorder);
    }
    close(client);
}
