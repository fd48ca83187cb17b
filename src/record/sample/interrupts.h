// Samples a running thread with ptrace. It is traced only for that instant, so debuggers can
// attach, set-user-id programs keep their rights, and signals and job control go their usual way.
// All but interrupts_await_release belong to one thread.
#ifndef TARE_RECORD_SAMPLE_INTERRUPTS_H
#define TARE_RECORD_SAMPLE_INTERRUPTS_H

#include "base/map.h"
#include "record/sample/sample.h"
#include "record/sample/transfers.h"

struct catch {
    struct sample moment;
    bool in_kernel;
};

// Zeroed, it holds no thread.
struct interrupts {
    VEC(struct hold {
        uint32_t tid;
        struct transfer transfer;
    })
    holds;
    VEC(struct catch) catches;
    struct map catch_of;
    bool hurried;
};

// Why a thread's process must not be traced, or NULL.
const char *interrupts_would_harm(uint32_t tid);

// Asks the thread to stop, and does not wait. Returns why it cannot be traced, or NULL.
const char *interrupt_begin(struct interrupts *interrupts, uint32_t tid);

// Until then, notes where each thread stops, and lets it go.
void interrupts_serve(struct interrupts *interrupts, uint64_t until_ns);

bool interrupt_is_pending(const struct interrupts *interrupts, uint32_t tid);
bool interrupts_hold_any(const struct interrupts *interrupts);

// Where it stopped, or NULL.
const struct catch *interrupt_result(const struct interrupts *interrupts, uint32_t tid);
void interrupts_forget_results(struct interrupts *interrupts);

// For another thread, before it ends the process.
void interrupts_await_release(struct interrupts *interrupts);

#endif
