// Finds where the threads' time goes: from their real stacks, by perf events or by ptrace, or else
// from the position that their probes keep. Unless it says otherwise, all of this needs the
// recorder's lock.
#ifndef TARE_RECORD_SAMPLE_SAMPLER_H
#define TARE_RECORD_SAMPLE_SAMPLER_H

#include "meters/arena.h"
#include "record/recorder.h"
#include "record/sample/events.h"

// Looks for threads that have begun or ended. The sampler calls it with the lock held.
typedef void thread_finder(struct recorder *recorder);

// Chooses the sources for the program at that path, and fills in the settings that follow. NULL if
// the user's is not allowed.
struct sampler *sampler_create(struct recorder *recorder, const char *program,
                               thread_finder *find_threads, struct error *error);

// For one that has not begun.
void sampler_destroy(struct sampler *sampler);

// A program is starting, and its threads will follow.
void sampler_prepare(struct recorder *recorder);

// The same for one without probes, whose threads are found only by looking.
void sampler_expect_unprobed(struct recorder *recorder);

// Reports threads that events have seen begin. One may come twice, or be known already.
void sampler_find_births(struct recorder *recorder, birth_handler *handle);
bool sampler_has_thread(const struct recorder *recorder, uint32_t tid);

// When a thread without probes ended, as nearly as is known, on the monotonic clock.
uint64_t sampler_end_of(struct recorder *recorder, const struct watched_thread *thread);

void sampler_add_thread(struct recorder *recorder, struct watched_thread *thread);
void sampler_remove_thread(struct recorder *recorder, struct watched_thread *thread);
void sampler_remove_process(struct recorder *recorder, struct watched_process *process);

// A process waits to run another program, so this is the last chance to look at the old one.
void sampler_before_exec(struct recorder *recorder, uint32_t pid);

// Whether it is known to have run another program, which only events can tell.
bool sampler_saw_exec(const struct watched_process *process);

// Brings a thread's account up to `end_ns`, on the monotonic clock.
void sampler_settle(struct recorder *recorder, struct watched_thread *thread, uint64_t end_ns);

// Keeps what stacks have shown of a thread, for the tree at `root` in the profile.
void sampler_keep_stacks(struct recorder *recorder, const struct watched_thread *thread,
                         uint32_t root);

// Keeps a slice whose owner is a node of the profile.
void sampler_keep_slice(struct recorder *recorder, struct slice slice);

// Before recording is started, stopped or reset.
void sampler_control(struct recorder *recorder, enum meter_event event);

// Joins all that has been kept to the profile's trees.
void sampler_harvest(struct recorder *recorder);

// Once the recording has finished: returns when no thread is held any longer.
void sampler_release(const struct recorder *recorder);

// Between these, the sampler traces no thread. They nest, and must be called without the lock.
void sampler_hold_off(struct recorder *recorder);
void sampler_carry_on(struct recorder *recorder);

// The same for a program that is about to trace `tid`, or has done so if that is 0. It may never
// say so, and is waited for only a few seconds.
void sampler_give_way(struct recorder *recorder, uint32_t tid);

#endif
