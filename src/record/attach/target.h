// What a running process has loaded, and where.
#ifndef TARE_RECORD_ATTACH_TARGET_H
#define TARE_RECORD_ATTACH_TARGET_H

#include "record/attach/hijack.h"
#include "unwind/unwinder.h"

// How an attempt on a running process ended. Unless it is DONE, an error says why.
enum attempt { DONE, AGAIN, FAILED };

struct target_module {
    const struct code_file *file; // NULL where it is missing or cannot be read
    uint64_t start;
};

struct target {
    pid_t pid;
    pid_t tid; // through which its memory is read, since its first thread may have ended
    const char *runtime_path;
    mappings_t mappings;
    struct gadgets gadgets;
    uint64_t commands, safepoint, finish; // in the runtime, or 0 if this build of it is not loaded
    unsigned runtimes;                    // of any build

    struct target_module libc, loader, libpthread;
    uint64_t thread_maker; // pthread_create, once unwinding has been prepared
    struct address_space space;
};

// It must be closed even if this fails.
bool target_open(struct target *target, pid_t pid, const char *runtime_path, struct error *error);
void target_close(struct target *target);

// Reads the mappings again, and looks for the runtime among them.
void target_refresh(struct target *target);

// The address of a module's symbol, or 0.
uint64_t target_symbol(struct target_module module, const char *name);

// Reads the unwind tables now, so that no thread stands still for that.
void target_prepare_unwinding(struct target *target);

// Innermost first, as far as the unwind tables lead. For VEC_FREE.
stack_frames_t target_unwind(struct target *target, const struct stopped_thread *thread);

// Whether the thread may have made another's storage, and has yet to start that thread.
bool target_awaits_birth(struct target *target, const struct stopped_thread *thread);

// Private memory in the process, made and freed through a stopped thread; or 0.
uint64_t target_allocate(const struct target *target, struct stopped_thread *thread, size_t size);
void target_free(const struct target *target, struct stopped_thread *thread, uint64_t address,
                 size_t size);

// Whether a signal frame would fit under the thread's stack pointer. On a coroutine it may not.
bool target_has_room(const struct target *target, const struct stopped_thread *thread);

// The last thing before a thread is resumed; see hijack_finish_transfer.
void target_mend_transfer(const struct target *target, struct stopped_thread *thread);

// Makes sure that no seccomp filter will punish the thread for our system calls.
bool target_may_call(const struct target *target, const struct stopped_thread *thread,
                     struct error *error);

// Whether it has code in memory that is of no file, other than our stubs.
bool target_generates_code(const struct target *target);

bool thread_is_sandboxed(const struct stopped_thread *thread);

#endif
