// What the parts of the sampler share.
#ifndef TARE_RECORD_SAMPLE_SAMPLER_STATE_H
#define TARE_RECORD_SAMPLE_SAMPLER_STATE_H

#include "record/sample/sampler.h"
#include "record/sample/source.h"
#include "record/sample/stacks.h"
#include "record/sample/tallies.h"
#include "record/stops/ignored_signals.h"
#include "record/stops/interrupts.h"

struct sampled_process {
    struct process_code code;
    uint64_t exec_ns; // when events showed that it ran another program, or 0
    bool judged;
    const char *harm; // that ptrace would do it
    struct exposure exposure;
    uint32_t threads;
    bool has_leader; // a live first thread, by whose id its memory can be read
    // Whether a thread that is seldom asked may have woken; see wakes_unseen.
    uint64_t checked_ns, cpu_ns;
    int64_t unexplained_ns;
    bool stirs;
};

// A thread whose stack is sampled.
struct sampled_thread {
    struct watched_thread *watched;
    enum {
        BY_NOTHING_YET,
        BY_EVENTS,
        BY_PTRACE,
        BY_NOTHING,
        BY_POSITION
    } by;                                 // the last, after ptrace
    uint64_t hurried_ns;                  // its last sample at HURRIED_PERIOD
    uint64_t deep_until_ns, deep_pointer; // see joins_deep_hit
    bool running, last_in_kernel;
    uint64_t looked_ns, looked_turns;
    bool has_run; // since the last look, where only ptrace can see that running
    struct exposed_thread exposed;
    const char *unfinishable; // a call that it makes, which a stop would cut short for good
    // Where its time comes from its position: its lines, or under BY_POSITION its earlier time.
    struct time_account by_stack;
};

struct sampler {
    struct recorder *recorder;
    struct sources sources;
    thread_finder *find_threads;
    bool started, ready; // the thread that samples stacks, and its events

    VEC(struct sampled_thread) threads;
    struct map thread_of; // a tid, to its index there
    uint64_t newest_ns;   // when the latest of them came
    // Threads that ended too soon for their events, lately; see adjust_events.
    uint32_t brief_threads;
    uint64_t brief_since_ns, hurried_until_ns;
    uint32_t exec_pid; // a process that is known not to have made its exec yet

    struct events events;
    uint64_t collecting_ns; // what their samples cost at the last look
    struct interrupts interrupts;
    bool is_crowded; // at the last look, more threads had run under ptrace than there are CPUs
    uint32_t holds_off, ways_given;
    uint64_t way_given_ns;
    bool has_marked; // its command, for the next recording; see stops/foresight.h

    struct stacks stacks;
    struct tallies tallies;
};

static inline struct sampled_thread *sampled_thread_of(const struct sampler *sampler,
                                                       uint32_t tid) {
    uint32_t index = map_get(&sampler->thread_of, tid, 0);
    return index == NONE ? NULL : &sampler->threads.items[index];
}

// position_sampler.c: from now on, a thread's time comes from its position.
void position_sampler_begin(struct sampler *sampler, struct watched_thread *thread, int cpu);

// stack_sampler.c: the body of its thread, which takes the sampler.
void *sample_stacks(void *argument);
void choose_means(struct sampler *sampler, struct sampled_thread *thread);
// `hit` lacks only its position and its time.
void take_hit(struct sampler *sampler, struct sampled_thread *thread, struct stack_sample *sample,
              struct hit hit);

// event_samples.c
void collect_events(struct sampler *sampler);
void adjust_events(struct sampler *sampler, uint64_t now);

// ptrace_samples.c
void take_catches_of_finished(struct sampler *sampler);
void take_catches(struct sampler *sampler);
bool may_interrupt(struct sampler *sampler, uint64_t now);
void interrupt_thread(struct sampler *sampler, struct sampled_thread *thread);
void interrupt_running(struct sampler *sampler);
// Whether a catch that has not been taken yet may show that a thread must be left alone.
bool has_unread_warning(const struct sampler *sampler);
// Whether no running thread needs the sampler's own CPU.
bool runs_only_elsewhere(const struct sampler *sampler);
int find_elusive(const struct sampler *sampler);

// pacing.c
// A short run needs its samples sooner than a long one.
uint64_t sampling_period(const struct recorder *recorder, enum sample_source source);
// An uneven period cannot keep step with the program.
uint64_t uneven(uint64_t period, uint64_t *noise);
// For a thread whose looks must not wait until the program gives up its CPU.
void wake_promptly(void);
// Moves the caller to a CPU, if it may run there. The scheduler is free to move it on.
void visit_cpu(int cpu);
// The time that the kernel takes to end or replace a process is no function's.
bool is_leaving(const struct recorder *recorder, const struct watched_process *process);

#endif
