#include "record/attach/loading.h"

#include "base/file.h"
#include "process/fragile_waits.h"
#include "process/registers.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { WORKSPACE = 1 << 20 }; // a text, then a stack

// The calls that libc makes with the allocator locked, and the wait for such a lock.
static bool may_hold_lock_in(const struct user_regs_struct *registers) {
    switch (registers_call(registers)) {
    case -1:
    case SYS_brk:
    case SYS_mmap:
    case SYS_munmap:
    case SYS_mremap:
    case SYS_mprotect:
    case SYS_madvise:
    case SYS_clone:
    case SYS_clone3:
    case SYS_fork:
        return true;
    case SYS_futex:
        return (registers_second_argument(registers) & (uint64_t)FUTEX_CMD_MASK) !=
               FUTEX_WAIT_BITSET;
    default:
        return false;
    }
}

static const struct code_file *file_of(const struct stack_frame *frame) {
    return frame->site ? frame->site->place.file : NULL;
}

static bool is_in_function(const struct stack_frame *frame, const char *pattern) {
    const struct code_file *file = file_of(frame);
    const char *name = file && file->is_elf
                           ? dwfl_module_addrname(file->image.module,
                                                  file->image.base + frame->site->place.address)
                           : NULL;
    return name && fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

// Some servers start their workers in a signal handler, which those then never leave. libc holds
// no lock if the signal came while the program was waiting for one, or letting one in.
static bool was_waiting(const struct target *target, const struct stack_frame *frame,
                        const struct stack_frame *end) {
    while (frame + 1 < end && file_of(frame + 1) == target->libc.file)
        frame++;
    return is_in_function(frame, "*@(select|poll|epoll_*wait*|sig*mask|sigsuspend|pause|sleep|"
                                 "accept?(4)|kill|raise|gsignal)");
}

// dlopen takes the locks of the loader and of the allocator, which may be the program's own. A
// worker may spend its life below a function such as rb_f_fork or spawn_alloc, so in the end a name
// outside libc is not held against a thread that waits for something other than a lock.
static bool may_call_dlopen(struct target *target, const struct stopped_thread *thread,
                            bool last_resort) {
    stack_frames_t frames = target_unwind(target, thread);
    bool safe = frames.count, is_idle = last_resort && registers_will_restart(&thread->registers) &&
                                        !may_hold_lock_in(&thread->registers);
    VEC_EACH (frame, frames) {
        bool in_libc = file_of(frame) == target->libc.file;
        if (frame == frames.items)
            safe &= !in_libc || !may_hold_lock_in(&thread->registers);
        else if (frame->interrupted)
            safe &= in_libc && was_waiting(target, frame, frames.items + frames.count);
        safe &= file_of(frame) != target->loader.file;
        if (in_libc || !is_idle)
            safe &= !is_in_function(
                frame, "?(*_)@(?(m|c|re|aligned_)alloc|free|*memalign|fork|dl_iterate_phdr)");
        else
            safe &= !is_in_function(frame, "@(?(m|c|re|aligned_)alloc|free|*memalign)");
    }
    VEC_FREE(frames);
    return safe;
}

static bool copy_runtime(const struct target *target, pid_t tid, long theirs) {
    char *path = text_of("/proc/%d/task/%d/fd/%ld", target->pid, tid, theirs);
    int from = open(target->runtime_path, O_RDONLY | O_CLOEXEC),
        to = open(path, O_WRONLY | O_CLOEXEC);
    bytes_t bytes = {0};
    bool copied = read_until(from, &bytes, SIZE_MAX) && write_all(to, bytes.items, bytes.count);
    VEC_FREE(bytes);
    close(from);
    close(to);
    free(path);
    return copied;
}

// The loader knows a library by its path, so the path differs for each build that is loaded.
static bool call_dlopen(const struct target *target, const struct hijack *hijack, uint64_t text,
                        long file) {
    pid_t tid = hijack->thread->tid;
    uint64_t function = target_symbol(target->libc, "dlopen"),
             error_place = hijack_errno(hijack, target_symbol(target->libc, "__errno_location"));
    char *path = text_of("/proc/thread-self/fd/");
    for (unsigned i = 0; i <= target->runtimes; i++)
        text_append(&path, "./");
    text_append(&path, "%ld", file);
    int error_before;
    bool aimed =
        tracee_write(tid, text, path, strlen(path) + 1) &&
        tracee_read(tid, error_place, &error_before, sizeof error_before) &&
        hijack_aim(hijack, function ? function : target_symbol(target->libc, "__libc_dlopen_mode"),
                   text, RTLD_NOW);
    free(path);
    return !aimed || (hijack_run(hijack) &&
                      tracee_write(tid, error_place, &error_before, sizeof error_before));
}

// Returns false if the thread did not come back.
static bool load_in(const struct target *target, const struct hijack *hijack, uint64_t text) {
    static const char name[] = RUNTIME_NAME;
    pid_t tid = hijack->thread->tid;
    tracee_write(tid, text, name, sizeof name);
    long file = hijack_system_call(hijack, SYS_memfd_create, (uint64_t[6]){text, MFD_CLOEXEC});
    if (file < 0)
        return true;
    if (copy_runtime(target, tid, file) && !call_dlopen(target, hijack, text, file))
        return false;
    hijack_system_call(hijack, SYS_close, (uint64_t[6]){(uint64_t)file});
    return true;
}

static enum attempt load_through(struct target *target, struct stopped_thread *thread,
                                 struct error *error) {
    if (!target_may_call(target, thread, error))
        return FAILED;
    struct hijack hijack;
    uint64_t workspace = target_allocate(target, thread, WORKSPACE);
    if (!workspace || !hijack_begin(&hijack, thread, &target->gadgets, workspace + WORKSPACE))
        return AGAIN;
    if (!load_in(target, &hijack, workspace)) {
        tracee_refusal(target->pid, errno, error);
        hijack_abandon(&hijack);
        return FAILED;
    }
    hijack_end(&hijack);
    target_free(target, thread, workspace, WORKSPACE);
    target_refresh(target);
    fail(error,
         "process %d could not load tare's runtime, for which it needs /proc and a free file "
         "descriptor; try --no-probes",
         target->pid);
    return target->commands ? DONE : FAILED;
}

static enum attempt try_thread(struct target *target, pid_t tid, bool last_resort,
                               struct error *error) {
    struct stopped_thread thread;
    if (!thread_stop(&thread, tid))
        return errno == ESRCH || tracee_refusal(target->pid, errno, error) ? AGAIN : FAILED;
    enum attempt attempt = AGAIN;
    if (thread.suspended) {
        fail(error, "process %d is stopped; let it go on with 'kill -CONT %d'", target->pid,
             target->pid);
        attempt = FAILED;
    } else if (gadgets_remain(&target->gadgets, target->tid) &&
               (target_has_room(target, &thread) || last_resort) &&
               may_call_dlopen(target, &thread, last_resort)) {
        attempt = load_through(target, &thread, error);
    }
    if (attempt == DONE)
        target_mend_transfer(target, &thread);
    thread_resume(&thread);
    return attempt;
}

enum attempt load_runtime(struct target *target, bool last_resort, struct error *error) {
    if (!target->libc.file || !target->loader.file) {
        fail(error,
             "the C library of process %d has been replaced since it started; restart it, or run "
             "tare as root",
             target->pid);
        return FAILED;
    }
    if (target->commands)
        return DONE;
    fail(error,
         "no thread of process %d came to a place where it could load tare's runtime; try "
         "again, or with --no-probes",
         target->pid);
    target_prepare_unwinding(target);
    tids_t tids = tracee_list_threads(target->pid);
    enum attempt attempt = AGAIN;
    // While a thread with children is traced, the end of one could break another thread's wait.
    for (int with_children = 0; with_children <= 1; with_children++)
        for (size_t i = 0; i < tids.count && attempt == AGAIN; i++)
            if (task_has_children((uint32_t)target->pid, (uint32_t)tids.items[i]) == with_children)
                attempt = try_thread(target, tids.items[i], last_resort, error);
    VEC_FREE(tids);
    return attempt == DONE ? AGAIN : attempt;
}
