// Samples a running thread with ptrace. It is traced only for that instant, so debuggers can
// attach, set-user-id programs keep their rights, and signals and job control go their usual way.
// All but interrupts_await_release belong to one thread.
#ifndef TARE_RECORD_STOPS_INTERRUPTS_H
#define TARE_RECORD_STOPS_INTERRUPTS_H

#include "base/map.h"
#include "record/stops/transfers.h"
#include "unwind/stack_memory.h"

struct catch {
    struct stack_sample sample; // without its copy, which is below
    bool in_kernel;
    bool was_queued;          // there, and not running
    uint64_t ignored;         // the signals that were found, if the program ignores them
    const char *unfinishable; // the call that it was in, if the stop may have cut that for good
    uint8_t stack[STACK_COPY_SIZE];
};

// Zeroed, it holds no thread.
struct interrupts {
    VEC(struct hold {
        uint32_t tid;
        uint64_t turns;
        bool is_exposed;
        struct transfer transfer;
    })
    holds;
    VEC(struct catch) catches; // for the caller to take
    uint32_t awaited;          // the thread that another of ours wants let go, ANY_THREAD or 0
    uint32_t spoiled_exec;     // a process that may lack its rights, for the caller too
    struct map spared_until;   // a thread that makes its exec again, to a time in seconds
    bool awaited_is_held, hurried;
};

enum { ANY_THREAD = INT32_MAX };

// Why a thread's process must not be traced, or NULL. The runtime guards those with probes.
const char *interrupts_would_harm(uint32_t tid);

// Asks a thread that has had so many turns on a CPU to stop, and does not wait. Returns why it
// cannot be traced, or NULL. One that `is_exposed` to ignored signals is also searched for those.
const char *interrupt_begin(struct interrupts *interrupts, uint32_t tid, uint64_t turns,
                            bool is_exposed);

// Until then, notes where each thread stops, and lets it go.
// If it `spins` it waits for the first instant without sleeping, since a thread stays stopped for
// as long as this CPU takes to wake.
void interrupts_serve(struct interrupts *interrupts, uint64_t until_ns, bool spins);

bool interrupt_is_pending(const struct interrupts *interrupts, uint32_t tid);
// The same, unless the thread is held only to finish a call, which may take long.
bool interrupt_awaits_stop(const struct interrupts *interrupts, uint32_t tid);
bool interrupts_hold_any(const struct interrupts *interrupts);

// For another thread, once no more interrupts will begin: returns when `tid` is not held.
void interrupts_await_release(struct interrupts *interrupts, uint32_t tid);

#endif
