// What the parts of instruction sampling share.
#ifndef TARE_RECORD_SAMPLE_WATCHER_H
#define TARE_RECORD_SAMPLE_WATCHER_H

#include "record/sample/events.h"
#include "record/sample/instructions.h"
#include "record/sample/interrupts.h"
#include "record/sample/tallies.h"

// Its account's nodes are spots. They say where it waited; `hits` say where it ran.
struct sampled_thread {
    struct watched_thread watched;
    struct event_stream events;
    struct tallies hits;
    uint64_t missed_ns;                 // on a CPU before sampling began
    uint64_t given_ns, given_system_ns; // how much of the kernel's totals interrupts have placed
};

struct subject {
    enum subject_kind kind;
    struct watched_process process;
    uint64_t image; // changes with each exec
    struct layout layout;
    VEC(struct sampled_thread) threads;
    bool newborn; // all its time so far is part of the recording
    bool judged, may_interrupt;
    uint64_t seen_cpu_ns, cpu_ns; // the part that is accounted for, and all of it
};

struct watcher {
    struct recorder *recorder;
    bool prepared; // `reach` is known
    enum event_reach reach;
    VEC(struct subject *) subjects;
    uint64_t newest_ns;   // when the last of them began
    uint64_t unseen_ns;   // on a CPU, in threads that came and went between two looks
    unsigned stack_rings; // how many events record stacks
    struct places places;
    struct tallies tallies; // of threads that have ended
    struct interrupts interrupts;
};

// subjects.c
struct subject *subject_begin(struct watcher *watcher, uint32_t pid, enum subject_kind kind,
                              bool newborn);
void subject_end(struct watcher *watcher, struct subject *subject, bool ended);
struct subject *subject_of(const struct watcher *watcher, uint32_t pid);
// Follows exec and exit; `searching` also finds new threads and children.
void subjects_update(struct watcher *watcher, bool searching);

// threads.c
void sampled_begin(struct watcher *watcher, struct subject *subject, uint32_t tid, bool newborn);
// Returns whether it is running.
bool sampled_look(struct watcher *watcher, struct subject *subject, struct sampled_thread *thread);
void sampled_collect(struct watcher *watcher, struct subject *subject,
                     struct sampled_thread *thread);
void sampled_end(struct watcher *watcher, struct subject *subject, struct sampled_thread *thread,
                 bool ended);

#endif
