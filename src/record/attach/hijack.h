// Makes a stopped thread call functions. Each returns as a signal handler would, to where the
// thread was, so that it puts itself right even if we die meanwhile.
#ifndef TARE_RECORD_ATTACH_HIJACK_H
#define TARE_RECORD_ATTACH_HIJACK_H

#include "process/mappings.h"
#include "process/tracee.h"
#include "protocol/attach_commands.h"

#include <sys/uio.h>

// Pieces of code that the process already has.
struct gadgets {
    uint64_t signal_return;
    uint64_t system_call; // and then return
};

struct hijack {
    struct stopped_thread *thread;
    const struct gadgets *gadgets;
    uint64_t frame, mask;
    uint64_t ip_place; // where the address to resume at is kept; it may be changed
    struct iovec vectors;
};

// A `system_call` that is already known is kept.
bool gadgets_find(struct gadgets *gadgets, pid_t pid, const struct mapping *libc_code);

// False once the process has run another program.
bool gadgets_remain(const struct gadgets *gadgets, pid_t pid);

// The functions will run on the stack that ends at `top`, or on the thread's own for 0.
bool hijack_begin(struct hijack *hijack, struct stopped_thread *thread,
                  const struct gadgets *gadgets, uint64_t top);

// Chooses what the thread does when it is next let go, by hijack_run or by our death.
bool hijack_aim(const struct hijack *hijack, uint64_t function, uint64_t first, uint64_t second);
bool hijack_run(const struct hijack *hijack);

// Returns the result, or minus an errno.
long hijack_system_call(const struct hijack *hijack, long number, const uint64_t arguments[6]);

// Puts the thread back, still stopped. One that is in the middle of a function must be abandoned
// instead, to finish alone.
void hijack_end(struct hijack *hijack);
void hijack_abandon(struct hijack *hijack);

// If the stop cut a transfer short, sends the thread to finish it in the runtime's `function`
// before it returns from the call. The thread can then only be resumed.
void hijack_finish_transfer(struct stopped_thread *thread, const struct gadgets *gadgets,
                            uint64_t function);

// Where the thread's errno lies, given the address of libc's __errno_location; or 0.
uint64_t hijack_errno(const struct hijack *hijack, uint64_t locator);

typedef VEC(struct resumption) resumptions_t;

// Adds the places at which the thread's signal handlers will resume what they interrupted.
void hijack_find_handlers(const struct hijack *hijack, const mappings_t *mappings,
                          resumptions_t *resumptions);

#endif
