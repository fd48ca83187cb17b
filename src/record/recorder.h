// The recorder: a process of its own, which plans for the profiled ones, samples them, and writes
// the file. It outlives the command that started it if they do.
//
// Its threads are the main one, one that answers requests, and the samplers. Those that sample the
// probes' positions hold `lock` for reading, and change only their own threads; everybody else
// holds it for writing.
#ifndef TARE_RECORD_RECORDER_H
#define TARE_RECORD_RECORDER_H

#include "base/arithmetic.h"
#include "base/atomics.h"
#include "base/error.h"
#include "process/task.h"
#include "protocol/arena.h"
#include "record/clock.h"
#include "record/options.h"
#include "record/planned.h"
#include "record/sample/time_account.h"

#include <pthread.h>

// One run of one program, from exec on. Forked children share it.
struct program {
    const char *name, *command;
    uint32_t pid, parent_pid, first_tid;
    uint32_t module;                             // in the profile
    uint64_t exec_ticks, start_ticks, end_ticks; // of its first process
    bool follows_exec;                           // its process ran another before
    uint64_t cost;                               // to its first thread, by then
};

// Slot 0 is for a thread or process that has no probes.
struct watched_thread {
    uint32_t slot, tid;
    struct watched_process *process;
    struct task task;
    bool ended;
    uint64_t start_ticks;
    uint64_t runtime_mark; // see struct mark

    // The sampler's.
    struct time_account account;
    bool by_position;        // and not by its stack
    bool has_run;            // since this was last cleared
    int cpu;                 // whose sampler reads its position
    uint32_t stack_index;    // among the threads whose stacks are sampled, plus one
    uint64_t sampled_run_ns; // its total at the last hit
    struct position seen_at; // stands for the position of a thread in slot 0
};

struct watched_process {
    uint32_t slot, pid, parent_pid, program;
    uint32_t row; // in the profile, or NONE
    uint64_t start_ticks;
    void *meters;
    bool forked;
    char *title; // see struct process
    uint64_t peak_resident_bytes;
    uint64_t described_ns;           // when those two were last read
    struct sampled_process *sampled; // the sampler's
};

// While recording is on, what to subtract from the arena's figures; while it is off, the figures.
// Switching either way replaces a mark by the figure minus the mark.
struct mark {
    uint64_t calls, ticks;
};

// A pid that the recording waits for.
struct awaited {
    uint32_t pid;
    int descriptor;  // readable once it ends, or -1
    bool unfollowed; // it now runs something that is not recorded
};

struct recorder {
    struct record_options options;
    struct arena_settings settings;
    struct arena *arena;
    int arena_file;
    int runtime_file;   // where programs preload the runtime through /proc, or -1
    int command_socket; // to the command that started it
    int wake_main;
    struct clock clock;

    pthread_rwlock_t lock;
    struct profile profile; // what has ended
    bool on, begun, finished;
    uint64_t on_since_ns, recorded_ns;
    uint64_t end_ns; // once it is known
    uint64_t ready_ticks;
    uint32_t ready_pid;
    uint64_t ready_cost; // to that process's first thread
    uint32_t root_pid;
    int displaced; // the profile before last, held so that nobody waits for its blocks to be freed
    pid_t saver;   // the last child that saved to the file
    struct error failure;

    struct catalogue *catalogue; // private to catalogue.c
    struct tracker *tracker;     // private to tracker.c
    VEC(struct program) programs;
    VEC(struct awaited) awaited;
    struct watched_process *processes[ARENA_PROCESSES];
    uint32_t process_slots; // how many have been in use
    VEC(struct watched_thread *) threads;
    struct mark *marks;       // for each node
    bool marked;              // some of them are not zero
    struct thread_rows *rows; // private to harvest.c
    struct sampler *sampler;
    struct intercepts *intercepts; // for --heap and --locks
    struct unprobed *unprobed;     // private to unprobed.c
    bool samples_root;             // the first program has no probes, and is sampled
};

#define EACH_PROCESS(process, recorder)                                                            \
    for (struct watched_process **process = (recorder)->processes;                                 \
         process < (recorder)->processes + (recorder)->process_slots; process++)                   \
        if (*process)

// Where there is no room for the arena, it is NULL and `error` says why. Otherwise the caller
// forks, and the child calls recorder_main.
struct recorder *recorder_create(const struct record_options *options, const char *command,
                                 struct error *error);
void recorder_destroy(struct recorder *recorder);

// Takes an empty file for the arena, in place of one that nothing has used yet.
bool recorder_use_arena(struct recorder *recorder, int file, struct error *error);
_Noreturn void recorder_main(struct recorder *recorder, int command_socket);

void recorder_lock(struct recorder *recorder);
void recorder_unlock(struct recorder *recorder);
void recorder_wake(const struct recorder *recorder);

// Starts a thread of the recorder.
void start_thread(void *(*body)(void *), void *argument);

static inline uint32_t at_most(uint32_t value, uint32_t limit) {
    return value < limit ? value : limit;
}

#endif
