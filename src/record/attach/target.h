// What a running process has loaded, and where.
#ifndef TARE_RECORD_ATTACH_TARGET_H
#define TARE_RECORD_ATTACH_TARGET_H

#include "record/attach/hijack.h"

#include <elfutils/libdwfl.h>

// How an attempt on a running process ended. Unless it is DONE, an error says why.
enum attempt { DONE, AGAIN, FAILED };

struct target {
    pid_t pid;
    pid_t tid; // through which its memory is read, since its first thread may have ended
    const char *runtime_path;
    mappings_t mappings;
    struct gadgets gadgets;
    uint64_t commands, safepoint, finish; // in the runtime, or 0 if this build of it is not loaded
    uint64_t runtime;                     // where it begins
    unsigned runtimes;                    // of any build

    Dwfl *files;
    Dwfl_Module *libc, *loader;           // or NULL
    const struct stopped_thread *unwound; // for libdwfl's callbacks
};

struct target_frame {
    uint64_t pc;      // inside the instruction that is running, or the call
    uint64_t sp;      // the address of its return address, or 0 if that is unknown
    bool interrupted; // by our stop or by a signal, and so not in a call
};

typedef VEC(struct target_frame) target_frames_t;

// It must be closed even if this fails.
bool target_open(struct target *target, pid_t pid, const char *runtime_path, struct error *error);
void target_close(struct target *target);

// Reads the mappings again, and looks for the runtime among them.
void target_refresh(struct target *target);

// The address of a module's symbol, or 0.
uint64_t target_symbol(Dwfl_Module *module, const char *name);

// Innermost first, as far as the unwind tables lead.
target_frames_t target_unwind(struct target *target, const struct stopped_thread *thread);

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

#endif
