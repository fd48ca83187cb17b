#include "record/stops/interrupts.h"

#include "elf/image.h"
#include "process/registers.h"
#include "process/tracee.h"
#include "record/recorder.h"
#include "record/stops/exec_rights.h"
#include "record/stops/ignored_signals.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE = SECOND, NAP = 200 * MICROSECOND, LONGEST_SPIN = 100 * MICROSECOND };

// LeakSanitizer traces its own process at exit, and fails the program if it cannot.
static bool checks_for_leaks(const struct image *image) {
    static const char *const signs[] = {"__asan_init", "__lsan_init", "liblsan.so"};
    const struct section *names = image_section(image, ".dynstr");
    for (size_t i = 0; names && names->span.size && i < COUNT_OF(signs); i++)
        if (memmem(image_bytes(image, names->span.address, names->span.size), names->span.size,
                   signs[i], strlen(signs[i])))
            return true;
    return false;
}

const char *interrupts_would_harm(uint32_t tid) {
    char *path = text_of("/proc/%u/exe", tid);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    struct image image;
    struct error ignored;
    image_open(&image, file, path, false, &ignored);
    const char *harm = image.header.e_ident[EI_CLASS] == ELFCLASS32 ? "it is a 32-bit program"
                       : checks_for_leaks(&image) ? "ptrace would break its LeakSanitizer"
                                                  : NULL;
    image_close(&image);
    close(file);
    free(path);
    return harm;
}

static bool is_exiting(uint32_t tid) {
    char first[2];
    return !read_proc(first, sizeof first, "/proc/%u/cmdline", tid);
}

const char *interrupt_begin(struct interrupts *interrupts, uint32_t tid, uint64_t turns,
                            bool is_exposed) {
    uint32_t spared_until = map_get(&interrupts->spared_until, tid, 0);
    if (spared_until != NONE && now_ns() / SECOND < spared_until)
        return NULL;
    if (ptrace(PTRACE_SEIZE, tid, 0, PTRACE_O_TRACESYSGOOD) != 0)
        return is_exiting(tid) ? NULL : "ptrace was refused, or another tracer had it";
    ptrace(PTRACE_INTERRUPT, tid, 0, 0);
    VEC_PUSH(interrupts->holds,
             (struct hold){.tid = tid, .turns = turns, .is_exposed = is_exposed});
    return NULL;
}

static struct hold *hold_of(const struct interrupts *interrupts, uint32_t tid) {
    VEC_EACH (hold, interrupts->holds)
        if (hold->tid == tid)
            return hold;
    return NULL;
}

static uint64_t turns_of(uint32_t tid) {
    char text[128];
    read_proc(text, sizeof text, "/proc/%u/schedstat", tid);
    const char *last = strrchr(text, ' ');
    return last ? strtoull(last, NULL, 10) : 0;
}

static void take_sample(struct interrupts *interrupts, const struct hold *hold,
                        const struct user_regs_struct *registers, uint64_t ignored) {
    VEC_RESERVE(interrupts->catches, interrupts->catches.count + 1);
    struct catch *caught = &interrupts->catches.items[interrupts->catches.count++];
    caught->sample =
        (struct stack_sample){.tid = hold->tid,
                              .at_ns = now_ns(),
                              .registers.known = ALL_REGISTERS,
                              .copy_size = stack_read(hold->tid, registers_sp(registers),
                                                      caught->stack, sizeof caught->stack)};
    registers_for_dwarf(registers, caught->sample.registers.values);
    caught->in_kernel = registers_call(registers) >= 0;
    caught->was_queued = caught->in_kernel && turns_of(hold->tid) != hold->turns;
    caught->ignored = ignored | (hold->is_exposed ? ignored_signals_pending(hold->tid) : 0);
    struct system_call call = registers_system_call(registers);
    caught->unfinishable = unfinishable_call(hold->tid, &call);
}

static void keep_rights(struct interrupts *interrupts, uint32_t tid,
                        const struct user_regs_struct *registers) {
    enum { LONGEST_EXEC = 2 }; // seconds
    enum exec_rights rights = exec_keep_rights(tid, *registers);
    if (rights == RIGHTS_REQUESTED)
        *map_at(&interrupts->spared_until, tid, 0) = (uint32_t)(now_ns() / SECOND) + LONGEST_EXEC;
    else if (rights == RIGHTS_IN_DOUBT)
        interrupts->spoiled_exec = tid;
}

enum stop { BY_US, AT_SYSCALL, BY_IGNORED_SIGNAL, BY_SIGNAL, BY_JOB_CONTROL };

static enum stop stop_of(uint32_t tid, int status) {
    int number = WSTOPSIG(status);
    if (status >> 16)
        return number == SIGTRAP ? BY_US : BY_JOB_CONTROL;
    return number == SYSCALL_STOP           ? AT_SYSCALL
           : signal_is_ignored(tid, number) ? BY_IGNORED_SIGNAL
                                            : BY_SIGNAL;
}

// Returns whether the thread must be held for longer. It has no hold if an exec changed its id.
static bool handle_stop(struct interrupts *interrupts, struct hold *hold, uint32_t tid,
                        enum stop stop, int number) {
    bool is_needless = stop == BY_IGNORED_SIGNAL || stop == BY_US; // it would not stop untraced
    if (hold && hold->transfer.is_under_way)
        return is_needless && !LOAD(interrupts->hurried)
                   ? ptrace(PTRACE_SYSCALL, tid, 0, 0) == 0
                   : transfer_step(&hold->transfer, tid, stop == AT_SYSCALL);
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, tid, 0, &registers) != 0)
        return false;
    if (has_just_made_exec(&registers))
        keep_rights(interrupts, tid, &registers);
    if (!hold || has_just_made_exec(&registers))
        return false;
    take_sample(interrupts, hold, &registers, stop == BY_IGNORED_SIGNAL ? signal_bit(number) : 0);
    if (!is_needless)
        return false;
    if (registers_mend_call(&registers))
        ptrace(PTRACE_SETREGS, tid, 0, &registers);
    return transfer_resume(&hold->transfer, tid, &registers);
}

static void serve(struct interrupts *interrupts, uint32_t tid, int status) {
    struct hold *hold = hold_of(interrupts, tid);
    if (WIFSTOPPED(status)) {
        enum stop stop = stop_of(tid, status);
        if (handle_stop(interrupts, hold, tid, stop, WSTOPSIG(status)))
            return;
        ptrace(PTRACE_DETACH, tid, 0, stop == BY_SIGNAL ? WSTOPSIG(status) : 0);
    }
    if (hold) {
        *hold = interrupts->holds.items[interrupts->holds.count - 1];
        STORE(interrupts->holds.count, interrupts->holds.count - 1);
    }
}

// Every thread of the recorder blocks SIGCHLD, so it waits here for this one.
void interrupts_serve(struct interrupts *interrupts, uint64_t until_ns, bool spins) {
    uint64_t spin_until_ns = spins ? now_ns() + LONGEST_SPIN : 0;
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGCHLD);
    VEC_EACH (hold, interrupts->holds)
        if (LOAD(interrupts->hurried))
            ptrace(PTRACE_INTERRUPT, hold->tid, 0, 0);
    for (uint64_t left = 1; left;) {
        int status;
        pid_t tid = 0;
        while (interrupts->holds.count &&
               (tid = waitpid(-1, &status, WNOHANG | __WALL | __WNOTHREAD)) > 0)
            serve(interrupts, (uint32_t)tid, status);
        if (tid < 0) // a thread that calls exec takes its process's id
            STORE(interrupts->holds.count, 0);
        uint32_t awaited = LOAD(interrupts->awaited);
        if (awaited && !hold_of(interrupts, awaited))
            STORE(interrupts->awaited_is_held, awaited == ANY_THREAD);
        left = excess(until_ns, now_ns());
        if (interrupts->holds.count && now_ns() < spin_until_ns)
            continue;
        if (sigtimedwait(&stops, NULL,
                         &(struct timespec){(time_t)(left / SECOND), (long)(left % SECOND)}) < 0)
            return;
    }
}

bool interrupt_is_pending(const struct interrupts *interrupts, uint32_t tid) {
    return hold_of(interrupts, tid);
}

bool interrupt_awaits_stop(const struct interrupts *interrupts, uint32_t tid) {
    const struct hold *hold = hold_of(interrupts, tid);
    return hold && !hold->transfer.is_under_way;
}

bool interrupts_hold_any(const struct interrupts *interrupts) {
    return LOAD(interrupts->holds.count);
}

// A transfer that stays blocked is cut short in the end, as a signal would cut it.
void interrupts_await_release(struct interrupts *interrupts, uint32_t tid) {
    STORE(interrupts->awaited, tid);
    STORE(interrupts->awaited_is_held, true);
    for (uint64_t start = now_ns(); interrupts_hold_any(interrupts) &&
                                    LOAD(interrupts->awaited_is_held) &&
                                    now_ns() - start < 2ULL * PATIENCE;) {
        STORE(interrupts->hurried, now_ns() - start > PATIENCE);
        usleep(NAP / MICROSECOND);
    }
    STORE(interrupts->awaited, 0);
    STORE(interrupts->hurried, false);
}
