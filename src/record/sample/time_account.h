// Divides a thread's time. The kernel's totals say how long it ran, queued and waited; samples say
// where. Time of each kind is owed until a sample of that kind takes it.
#ifndef TARE_RECORD_SAMPLE_TIME_ACCOUNT_H
#define TARE_RECORD_SAMPLE_TIME_ACCOUNT_H

#include "process/task.h"
#include "record/sample/timeline.h"

struct recorder;
struct watched_thread;

// Where a thread is: by the probes' account a node of the arena, and by its stack a path and the
// point in it (see paths.h). Node 0 means that nobody saw.
struct position {
    uint32_t node, point;
    enum whereabouts { IN_PROGRAM, IN_ENTRY_PROBE, IN_EXIT_PROBE, IN_RUNTIME, WHEREABOUTS } in;
    uint64_t calls; // tells a second stay in a node of the arena from the first
};

// What the samples have given one position, in nanoseconds.
struct charge {
    uint32_t node, point;
    uint64_t samples, overhead;
    uint64_t ns[OS_STATES];
};

typedef VEC(struct charge) charges_t;

// A sample of a running thread.
struct hit {
    struct position position;
    uint64_t at_ns;
    uint64_t weight_ns; // about how much running it stands for
    bool in_kernel;
    bool doubtful; // it only queued there, as one does that has just been woken
};

// How far a source's hits can be trusted to divide the time between the kernel and the program.
enum kernel_view {
    KERNEL_BIASED, // it gets to look mostly at system calls
    KERNEL_SEEN,
    KERNEL_HIDDEN, // it has no hits there, and that time goes to `kernel`
};

// A thread's totals and its process's, when its system time was last corrected.
struct tick_check {
    struct task_times times;
    uint64_t system_ns, process_ns, process_ticked_ns;
};

struct time_account {
    enum kernel_view view;
    struct position kernel;
    bool is_untimed; // its last totals are not known, so a hit stands for no more than its weight
    bool is_stopped_by_us; // so time that it neither ran, queued nor waited is not its own

    uint64_t at_ns;
    uint64_t exit_ns;   // where events have shown that, or 0
    uint64_t period_ns; // of its events, or 0
    struct task_times times;
    uint64_t system_ns;
    struct tick_check checked;
    int64_t owed_cpu, owed_system, owed_off, owed_queue;
    int64_t stolen;           // the part of `owed_off` in which it cannot have blocked
    uint64_t queued_ns;       // to be spread over the hits
    VEC(struct hit) hits;     // that have not had their time yet
    struct position position; // of the last look
    enum os_state state;
    int cpu;                      // that it last ran on
    bool is_traced;               // a tracer held it, and may let it go back into a wait
    uint64_t still_at_ns, due_ns; // while it waits: last seen in place, and next to be asked about

    charges_t charges;
    struct map charge_of;
    struct timeline timeline; // by node
    uint64_t os_ns[OS_STATES], unobserved_ns, samples;
    uint64_t ns_in[WHEREABOUTS];
};

// Takes the first look. Returns the thread's CPU.
int account_open(const struct recorder *recorder, struct watched_thread *thread);

// Takes one sample of a thread whose probes keep its position, where one is due. Returns its CPU if
// it is running, else -1.
int account_sample(const struct recorder *recorder, struct watched_thread *thread, uint64_t now);

// Says where a blocked thread waits. False if it has woken meanwhile.
typedef bool wait_locator(const struct recorder *recorder, struct watched_thread *thread,
                          struct position *position);

// The same for a thread whose hits come by account_hit. Returns whether it is running. While it
// waits it is asked less and less often, but once in `longest_ns`.
bool account_look(const struct recorder *recorder, struct watched_thread *thread, uint64_t now,
                  uint64_t longest_ns, wait_locator *locate);
void account_hit(struct time_account *account, struct hit hit);

// The thread's running so far will have no hits.
void account_skip(const struct recorder *recorder, struct watched_thread *thread);

// For a running thread whose positions are about to change their kind: moves what those so far have
// been given.
void account_hand_over(const struct recorder *recorder, struct watched_thread *thread,
                       struct time_account *earlier);

// Settles all that is owed, up to `end`.
void account_settle(const struct recorder *recorder, struct watched_thread *thread, uint64_t end);

// Forgets the time so far.
void account_clear(struct time_account *account);

#endif
