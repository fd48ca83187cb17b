// The ways into the program's handlers of faults, and a signal's frame. Assembly includes this too.
#ifndef TARE_RUNTIME_FAULT_ENTRIES_H
#define TARE_RUNTIME_FAULT_ENTRIES_H

#define FAULT_ENTRIES 64
#define FAULT_ENTRY_SIZE 16

#ifndef __ASSEMBLER__
#include <signal.h>
#include <stdint.h>

void fault_entries(void);

// What rt_sigaction takes.
struct kernel_action {
    uintptr_t handler;
    uint64_t flags, restorer, mask;
};

struct signal_frame {
    uintptr_t return_address;
    ucontext_t context;
};

static inline uintptr_t *interrupted_address(ucontext_t *context) {
    return (uintptr_t *)&context->uc_mcontext.gregs[REG_RIP];
}

// Two words that the kernel does not read back.
static inline uintptr_t *spare_words(ucontext_t *context) {
    return (uintptr_t *)context->uc_mcontext.__reserved1;
}

// The entries call the first, which returns the handler, and return_from_fault calls the second.
// `frame` is one only if it holds `context`.
uintptr_t on_fault(uint32_t entry, siginfo_t *fault, ucontext_t *context,
                   struct signal_frame *frame);
void on_fault_handled(ucontext_t *context);
#endif

#endif
