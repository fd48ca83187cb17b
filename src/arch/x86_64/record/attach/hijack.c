// The frame is the kernel's: see struct rt_sigframe and asm/sigcontext.h.
#include "record/attach/hijack.h"

#include "process/registers.h"
#include "process/restarted_call.h"
#include "record/clock.h"
#include "record/stops/remainders.h"

#include <cpuid.h>
#include <elf.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <ucontext.h>

enum {
    RED_ZONE = 128,
    LOAD_EAX = 0xb8,
    DIRECTION_FLAG = 1 << 10,
    USER_CODE_SEGMENT = 0x33,
    FRAME_FLAGS = 7, // it has extended state, and a stack segment
    XSAVE_LEAF = 0xd,
    XSAVE_ALIGNMENT = 64,
    XSAVE_SOFTWARE = 464,
    XSAVE_HEADER = 512,
    XSAVE_LEAST = 576,
    XSAVE_MOST = 1 << 14,
    LEGACY_FEATURES = 3,
    RUN_SECONDS = 60,
    MOST_SCANNED = 8 << 20,
};

struct signal_frame {
    uint64_t return_address;
    uint64_t flags, link;
    stack_t stack;
    mcontext_t context;
    uint64_t mask;
};

#define IP_OFFSET offsetof(struct signal_frame, context.gregs[REG_RIP])

static const uint8_t signal_return[] = {0x48, 0xc7, 0xc0, SYS_rt_sigreturn, 0, 0, 0, 0x0f, 0x05};
static const uint8_t system_call[] = {0x0f, 0x05, 0xc3};

static bool holds(pid_t pid, uint64_t address, const uint8_t *bytes, size_t size) {
    uint8_t found[sizeof signal_return];
    return tracee_read(pid, address, found, size) && memcmp(found, bytes, size) == 0;
}

bool gadgets_remain(const struct gadgets *gadgets, pid_t pid) {
    return holds(pid, gadgets->signal_return, signal_return, sizeof signal_return) &&
           holds(pid, gadgets->system_call, system_call, sizeof system_call);
}

bool gadgets_find(struct gadgets *gadgets, pid_t pid, const struct mapping *libc_code) {
    size_t size = libc_code->end - libc_code->start;
    uint8_t *code = zeroed(size, 1);
    tracee_read(pid, libc_code->start, code, size);
    const uint8_t *first = memmem(code, size, signal_return, sizeof signal_return),
                  *second = memmem(code, size, system_call, sizeof system_call);
    if (first)
        gadgets->signal_return = libc_code->start + (uint64_t)(first - code);
    if (second && !gadgets->system_call)
        gadgets->system_call = libc_code->start + (uint64_t)(second - code);
    free(code);
    return gadgets->signal_return && gadgets->system_call;
}

// cpuid is slow in a virtual machine.
static uint32_t feature_end(unsigned feature) {
    static uint32_t ends[64];
    unsigned size, offset, unused;
    if (!ends[feature] && __get_cpuid_count(XSAVE_LEAF, feature, &size, &offset, &unused, &unused))
        ends[feature] = offset + size;
    return ends[feature];
}

// Turns the state as ptrace gives it into a signal frame's, with only the features in use.
static size_t label_vectors(uint8_t *state) {
    struct _fpx_sw_bytes label = {.magic1 = FP_XSTATE_MAGIC1, .xstate_size = XSAVE_LEAST};
    const uint32_t closing = FP_XSTATE_MAGIC2;
    memcpy(&label.xstate_bv, state + XSAVE_HEADER, sizeof label.xstate_bv);
    for (unsigned feature = 2; feature < 64; feature++)
        if (label.xstate_bv >> feature & 1)
            label.xstate_size = MAX(label.xstate_size, feature_end(feature));
    label.xstate_bv |= LEGACY_FEATURES;
    label.extended_size = label.xstate_size + (uint32_t)sizeof closing;
    memcpy(state + XSAVE_SOFTWARE, &label, sizeof label);
    memcpy(state + label.xstate_size, &closing, sizeof closing);
    return label.extended_size;
}

static uint64_t rewind_of(const struct user_regs_struct *registers) {
    return registers_will_restart(registers) ? SYSCALL_SIZE : 0;
}

// After a frame's return the kernel cannot continue a sleep, so that must be begun again. Which
// call it was is read from the code that made it. Since glibc 2.41 one piece of code makes them
// all, and only the arguments can tell.
static uint64_t call_to_repeat(const struct stopped_thread *thread) {
    static const uint8_t sleeps[] = {SYS_clock_nanosleep, SYS_nanosleep, SYS_poll, SYS_futex};
    const struct user_regs_struct *r = &thread->registers;
    uint8_t code[32];
    if (r->orig_rax != SYS_restart_syscall)
        return r->orig_rax;
    if (tracee_read(thread->tid, r->rip - sizeof code, code, sizeof code))
        for (size_t i = 0; i < COUNT_OF(sleeps); i++)
            if (memmem(code, sizeof code, (const uint8_t[]){LOAD_EAX, sleeps[i], 0, 0, 0}, 5))
                return sleeps[i];
    return (uint64_t)restarted_call(thread->tid, (uint64_t[]){r->rdi, r->rsi, r->rdx, r->r10});
}

static mcontext_t context_of(const struct stopped_thread *thread, uint64_t vectors) {
    const struct user_regs_struct *r = &thread->registers;
    const uint64_t values[NGREG] = {[REG_R8] = r->r8,
                                    [REG_R9] = r->r9,
                                    [REG_R10] = r->r10,
                                    [REG_R11] = r->r11,
                                    [REG_R12] = r->r12,
                                    [REG_R13] = r->r13,
                                    [REG_R14] = r->r14,
                                    [REG_R15] = r->r15,
                                    [REG_RDI] = r->rdi,
                                    [REG_RSI] = r->rsi,
                                    [REG_RBP] = r->rbp,
                                    [REG_RBX] = r->rbx,
                                    [REG_RDX] = r->rdx,
                                    [REG_RAX] = rewind_of(r) ? call_to_repeat(thread) : r->rax,
                                    [REG_RCX] = r->rcx,
                                    [REG_RSP] = r->rsp,
                                    [REG_RIP] = r->rip - rewind_of(r),
                                    [REG_EFL] = r->eflags,
                                    [REG_CSGSFS] = r->cs | r->ss << 48};
    mcontext_t context = {.fpregs = (fpregset_t)vectors};
    memcpy(context.gregs, values, sizeof values);
    return context;
}

static bool write_frame(struct hijack *hijack, uint64_t top) {
    const struct stopped_thread *thread = hijack->thread;
    uint8_t state[XSAVE_MOST + sizeof(uint32_t)];
    memcpy(state, hijack->vectors.iov_base, hijack->vectors.iov_len);
    size_t size = label_vectors(state);
    uint64_t vectors = (top - size) / XSAVE_ALIGNMENT * XSAVE_ALIGNMENT;
    // The kernel ignores an alternate stack whose flags make no sense, and keeps the thread's.
    const struct signal_frame frame = {.return_address = hijack->gadgets->signal_return,
                                       .flags = FRAME_FLAGS,
                                       .stack.ss_flags = SS_ONSTACK | SS_DISABLE,
                                       .context = context_of(thread, vectors),
                                       .mask = hijack->mask};
    hijack->frame = (vectors - sizeof frame) / 16 * 16 - sizeof frame.return_address;
    hijack->ip_place = hijack->frame + IP_OFFSET;
    return tracee_write(thread->tid, vectors, state, size) &&
           tracee_write(thread->tid, hijack->frame, &frame, sizeof frame);
}

// Registers with which the thread returns through its frame, once it has run what lies at `ip`.
static struct user_regs_struct starting_at(const struct hijack *hijack, uint64_t ip) {
    struct user_regs_struct registers = hijack->thread->registers;
    registers.orig_rax = (uint64_t)-1;
    registers.eflags &= ~(uint64_t)DIRECTION_FLAG;
    registers.rip = ip;
    registers.rsp = hijack->frame + (ip == hijack->gadgets->signal_return ? sizeof ip : 0);
    return registers;
}

static bool set_registers(const struct hijack *hijack, const struct user_regs_struct *registers) {
    return ptrace(PTRACE_SETREGS, hijack->thread->tid, 0, registers) == 0;
}

bool hijack_aim(const struct hijack *hijack, uint64_t function, uint64_t first, uint64_t second) {
    struct user_regs_struct registers = starting_at(hijack, function);
    registers.rdi = first;
    registers.rsi = second;
    return set_registers(hijack, &registers);
}

bool hijack_begin(struct hijack *hijack, struct stopped_thread *thread,
                  const struct gadgets *gadgets, uint64_t top) {
    const uint64_t all = UINT64_MAX;
    *hijack = (struct hijack){thread, gadgets, .vectors = {zeroed(XSAVE_MOST, 1), XSAVE_MOST}};
    if (ptrace(PTRACE_GETREGSET, thread->tid, NT_X86_XSTATE, &hijack->vectors) == 0 &&
        ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof all, &hijack->mask) == 0 &&
        write_frame(hijack, top ? top : thread->registers.rsp - RED_ZONE) &&
        hijack_aim(hijack, gadgets->signal_return, 0, 0) &&
        ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof all, &all) == 0)
        return true;
    hijack_abandon(hijack);
    return false;
}

// The return itself is not made, since it would make the kernel forget how much of a sleep is left.
static bool stop_short(const struct hijack *hijack) {
    struct user_regs_struct registers = starting_at(hijack, hijack->gadgets->signal_return);
    registers.orig_rax = SYS_getpid;
    struct stopped_thread stopped = {.tid = hijack->thread->tid};
    return set_registers(hijack, &registers) && thread_stop_again(&stopped, false);
}

static bool run(const struct hijack *hijack, long *last_result) {
    pid_t tid = hijack->thread->tid;
    uint64_t deadline = now_ns() + (uint64_t)RUN_SECONDS * SECOND;
    for (int status, signal = 0; ptrace(PTRACE_SYSCALL, tid, 0, signal) == 0 &&
                                 (status = thread_wait(tid, deadline)) >= 0;) {
        bool at_call = WSTOPSIG(status) == SYSCALL_STOP;
        struct user_regs_struct registers;
        signal = at_call || status >> 16 ? 0 : WSTOPSIG(status);
        if (!at_call || ptrace(PTRACE_GETREGS, tid, 0, &registers) != 0)
            continue;
        if (registers_call(&registers) == SYS_rt_sigreturn)
            return stop_short(hijack);
        *last_result = (long)registers.rax;
    }
    return false;
}

bool hijack_run(const struct hijack *hijack) {
    long ignored;
    return run(hijack, &ignored);
}

long hijack_system_call(const struct hijack *hijack, long number, const uint64_t arguments[6]) {
    struct user_regs_struct registers = starting_at(hijack, hijack->gadgets->system_call);
    registers.rax = (uint64_t)number;
    registers.rdi = arguments[0];
    registers.rsi = arguments[1];
    registers.rdx = arguments[2];
    registers.r10 = arguments[3];
    registers.r8 = arguments[4];
    registers.r9 = arguments[5];
    long result = 0;
    return set_registers(hijack, &registers) && run(hijack, &result) ? result : -errno;
}

void hijack_abandon(struct hijack *hijack) {
    free(hijack->vectors.iov_base);
    hijack->vectors.iov_base = NULL;
}

void hijack_end(struct hijack *hijack) {
    struct stopped_thread *thread = hijack->thread;
    uint64_t ip, erased = 0;
    if (tracee_read(thread->tid, hijack->ip_place, &ip, sizeof ip)) {
        thread->registers.rip = ip + rewind_of(&thread->registers);
        ptrace(PTRACE_SETREGSET, thread->tid, NT_X86_XSTATE, &hijack->vectors);
        ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof hijack->mask, &hijack->mask);
        if (set_registers(hijack, &thread->registers)) // or it could be taken for a handler's
            tracee_write(thread->tid, hijack->frame, &erased, sizeof erased);
    }
    hijack_abandon(hijack);
}

typedef VEC(struct iovec) pieces_t;

static void leave_remainder(struct stopped_thread *thread, const struct gadgets *gadgets,
                            uint64_t function, const struct system_call *call,
                            const pieces_t *pieces) {
    const struct remainder remainder = {(uint64_t)call->number, call->arguments[0],
                                        call->arguments[3], pieces->count};
    size_t size = remainder.count * sizeof *remainder.pieces;
    uint64_t place = (thread->registers.rsp - RED_ZONE - size - sizeof remainder) / 16 * 16;
    struct hijack hijack;
    if (!tracee_write(thread->tid, place, &remainder, sizeof remainder) ||
        !tracee_write(thread->tid, place + sizeof remainder, pieces->items, size) ||
        !hijack_begin(&hijack, thread, gadgets, place))
        return;
    ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof hijack.mask, &hijack.mask);
    hijack_aim(&hijack, function, place,
               hijack.frame + offsetof(struct signal_frame, context.gregs[REG_RAX]));
    hijack_abandon(&hijack);
}

void hijack_finish_transfer(struct stopped_thread *thread, const struct gadgets *gadgets,
                            uint64_t function) {
    const struct user_regs_struct *registers = &thread->registers;
    bool finishing = registers->rip == gadgets->system_call + SYSCALL_SIZE;
    if (finishing || thread->suspended || (int64_t)registers->rax <= 0)
        return;
    struct system_call call = registers_system_call(registers), next = {0};
    pieces_t pieces = {0};
    struct next_part part;
    for (uint64_t done = registers->rax; next_part_of((uint32_t)thread->tid, &call, done, &part) &&
                                         part.moves_bytes && !part.length;
         done += part.size) {
        next = part.call;
        VEC_PUSH(pieces, (struct iovec){(void *)next.arguments[1], part.size});
    }
    if (pieces.count)
        leave_remainder(thread, gadgets, function, &next, &pieces);
    VEC_FREE(pieces);
}

// The function loads an offset from the global offset table, and adds the thread's pointer.
uint64_t hijack_errno(const struct hijack *hijack, uint64_t locator) {
    static const uint8_t load[] = {0x48, 0x8b, 0x05};
    pid_t tid = hijack->thread->tid;
    uint8_t code[16];
    const uint8_t *found = tracee_read(tid, locator, code, sizeof code)
                               ? memmem(code, sizeof code - sizeof(int32_t), load, sizeof load)
                               : NULL;
    if (!found)
        return 0;
    int32_t distance;
    memcpy(&distance, found + sizeof load, sizeof distance);
    uint64_t next = locator + (uint64_t)(found - code) + sizeof load + sizeof distance, offset;
    return tracee_read(tid, next + (uint64_t)distance, &offset, sizeof offset)
               ? hijack->thread->registers.fs_base + offset
               : 0;
}

// Returns the stack pointer with which the last handler on this stack will leave it, or 0.
static uint64_t scan_stack(const struct hijack *hijack, uint64_t start, uint64_t end,
                           resumptions_t *resumptions) {
    uint64_t elsewhere = 0;
    uint8_t *stack = zeroed(end - start, 1);
    tracee_read(hijack->thread->tid, start, stack, end - start);
    for (uint64_t at = start; at + sizeof(struct signal_frame) <= end; at += sizeof at) {
        const struct signal_frame *frame = (const void *)(stack + (at - start));
        if (frame->return_address != hijack->gadgets->signal_return || frame->link ||
            (uint16_t)frame->context.gregs[REG_CSGSFS] != USER_CODE_SEGMENT)
            continue;
        // A handler that is running has nearly always blocked a signal.
        VEC_PUSH(*resumptions, (struct resumption){at + IP_OFFSET, frame->mask == hijack->mask});
        uint64_t sp = (uint64_t)frame->context.gregs[REG_RSP];
        if (!elsewhere && (sp < start || sp >= end))
            elsewhere = sp;
    }
    free(stack);
    return elsewhere;
}

// Stacks are searched, not unwound, since generated code has no unwind tables.
void hijack_find_handlers(const struct hijack *hijack, const mappings_t *mappings,
                          resumptions_t *resumptions) {
    enum { MOST_STACKS = 3 };
    const struct user_regs_struct *registers = &hijack->thread->registers;
    uint64_t sp = registers->rsp;
    for (int i = 0; i < MOST_STACKS; i++) {
        const struct mapping *stack = mapping_at(mappings, sp);
        if (!stack)
            return;
        uint64_t start = (sp - sizeof sp) / sizeof sp * sizeof sp; // a handler may have returned
        uint64_t end = MIN(stack->end, sp + MOST_SCANNED);
        if (sp < registers->fs_base && registers->fs_base < end)
            end = registers->fs_base;
        sp = scan_stack(hijack, MAX(start, stack->start), end, resumptions);
    }
}
