// All that the runtime's C knows of the processor.
#ifndef TARE_RUNTIME_MACHINE_H
#define TARE_RUNTIME_MACHINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

// The program's registers, as a trampoline saved them.
struct saved {
    uint64_t frame_pointer, flags;
    uint64_t argument[3]; // of a function or a system call
    union {
        uint64_t word;
        uint64_t fourth_argument; // of a system call
    };
    uint64_t later_argument[2];
    uint64_t operand;
    uint64_t performed; // set where the runtime made the system call itself
    uint64_t number;    // of a system call, then its result
    uint64_t stub_scratch[2];
    uint64_t stub;
    uint64_t stack[];
};

// In trampolines.S. Stubs call the first two, which keep every register and flag.
void probe_trampoline(void);
void syscall_trampoline(void);
void intercept_trampoline(void);

// In entries.S.
void entry_trampoline(void);

// In fault_entries.S; see runtime/patches/faults.h.
void return_from_fault(void);

// Where the trampolines lead.
void on_probe(struct saved *saved);
void on_syscall(struct saved *saved);

static inline long system_call(long number, long a, long b, long c, long d, long e, long f) {
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

#define SYSTEM_CALL_(number, a, b, c, d, e, f, ...)                                                \
    system_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define SYSTEM_CALL(...) SYSTEM_CALL_(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

// In tracer.S. A thread that waits in it needs nothing of a recording.
long call_for_tracer(uint64_t first, uint64_t second, uint64_t third, uint64_t fourth,
                     uint64_t number);
extern const char call_for_tracer_end[] __attribute__((visibility("hidden")));

static inline bool is_in_call_for_tracer(uintptr_t address) {
    return address >= (uintptr_t)call_for_tracer && address < (uintptr_t)call_for_tracer_end;
}

enum { RED_ZONE = 128, LONGEST_CALL = 7 };

// What unwinding needs of a frame's registers.
struct machine_frame {
    uintptr_t ip, sp, fp;
};

// For a probe at a function's entry or exit.
static inline struct machine_frame frame_of_caller(const struct saved *saved) {
    return (struct machine_frame){saved->stack[0], (uintptr_t)&saved->stack[1],
                                  saved->frame_pointer};
}

// For one whose operand says where control goes on.
static inline struct machine_frame frame_at_operand(const struct saved *saved) {
    return (struct machine_frame){saved->operand, (uintptr_t)saved->stack, saved->frame_pointer};
}

// The frame of the function that calls this.
struct machine_frame frame_of_own_caller(void);

// The frame that a signal interrupted, given the stack pointer once its handler has returned.
struct machine_frame frame_before_signal(uintptr_t sp);

// Whether a call instruction ends at the address. LONGEST_CALL bytes before it must be readable.
bool follows_call(uintptr_t address);

// Where the call that ends there leads, if it may be a direct one; else 0.
uintptr_t direct_callee(uintptr_t address);

// Where `local` lies in the runtime's thread storage.
uintptr_t storage_offset(void);

// Where the code at `address` leads if it is a lone jump, or 0.
uintptr_t jump_destination(uintptr_t address);

// For an entry's slow path: where its probe goes on with a row, if a tail call may come in there;
// else 0.
uintptr_t probe_after_lookup(const struct saved *saved);

// A module's stubs, described to unwinders and debuggers.
struct unwinding;
struct plan;
extern const size_t unwinding_size;
void unwinding_describe(struct unwinding *unwinding, const struct plan *plan, uintptr_t module);
void unwinding_forget(struct unwinding *unwinding);

#endif
