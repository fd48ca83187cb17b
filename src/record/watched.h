// The programs, processes and threads of a recording. The tracker adds and removes them, and the
// other parts look them up. All of it needs the recorder's lock.
#ifndef TARE_RECORD_WATCHED_H
#define TARE_RECORD_WATCHED_H

#include "process/task.h"
#include "protocol/arena.h"
#include "record/sample/time_account.h"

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
    uint64_t runtime_mark; // see harvest/trees.c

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

struct watched *watched_create(void);
void watched_destroy(struct watched *watched);

// Programs stay until the end. One's index is its image in the arena, less one.
uint32_t watched_add_program(struct watched *watched, struct program program);
uint32_t watched_program_count(const struct watched *watched);
struct program *watched_program(const struct watched *watched, uint32_t index);

// These hold only what has a slot in the arena. A lookup takes any number, and may return NULL.
void watched_set_process(struct watched *watched, uint32_t slot, struct watched_process *process);
struct watched_process *watched_process(const struct watched *watched, uint32_t slot);
void watched_add_thread(struct watched *watched, struct watched_thread *thread);
struct watched_thread *watched_thread(const struct watched *watched, uint32_t slot);

// Forgets each thread for which `ends` returns true, which may free it.
void watched_remove_threads(struct watched *watched,
                            bool (*ends)(struct watched_thread *thread, void *context),
                            void *context);

// For the two loops below. The list of threads ends with NULL.
struct watched_process *const *watched_next_process(const struct watched *watched,
                                                    struct watched_process *const *previous);
struct watched_thread *const *watched_threads(const struct watched *watched);

// In the order of their slots. The current one may be removed meanwhile.
#define EACH_PROCESS(process, recorder)                                                            \
    for (struct watched_process *const *process = NULL;                                            \
         (process = watched_next_process((recorder)->watched, process));)

// In the order of their starts.
#define EACH_THREAD(thread, recorder)                                                              \
    for (struct watched_thread *const *thread = watched_threads((recorder)->watched); *thread;     \
         thread++)

#endif
