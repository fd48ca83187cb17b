#include "record/attach/target.h"

#include "base/now.h"
#include "process/live_thread.h"
#include "process/registers.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <unistd.h>

enum { FIRST_PAGE = 4096, SIGNAL_ROOM = 16 << 10 };

#define THREAD_MAKER "pthread_create"

// A server's processes have the same files, and each attempt opens its target anew.
static struct code_files files;

static bool is_named(const struct mapping *mapping, const char *glob) {
    return fnmatch(glob, basename(mapping->path), FNM_EXTMATCH) == 0;
}

static bool is_libc(const struct mapping *mapping) {
    return is_named(mapping, "libc@(.so.6|-2.*.so)*");
}

static uint64_t image_symbol(const struct image *image, uint64_t start, const char *name) {
    for (int i = 1, count = dwfl_module_getsymtab(image->module); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *found =
            dwfl_module_getsym_info(image->module, i, &symbol, &address, NULL, NULL, NULL);
        if (found && symbol.st_shndx != SHN_UNDEF && strcmp(found, name) == 0)
            return start + address - image->base;
    }
    return 0;
}

uint64_t target_symbol(struct target_module module, const char *name) {
    return module.file ? image_symbol(&module.file->image, module.start, name) : 0;
}

// The first page holds the build's id.
static void recognise_runtime(struct target *target, const struct mapping *mapping) {
    char ours[FIRST_PAGE], theirs[FIRST_PAGE];
    int file = open(target->runtime_path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    bool same = read(file, ours, sizeof ours) == sizeof ours &&
                tracee_read(target->tid, mapping->start, theirs, sizeof theirs) &&
                memcmp(ours, theirs, sizeof ours) == 0;
    struct image image = {0};
    struct error ignored;
    if (same && image_open(&image, file, target->runtime_path, false, &ignored)) {
        target->commands = image_symbol(&image, mapping->start, COMMANDS_SYMBOL);
        target->safepoint = image_symbol(&image, mapping->start, SAFEPOINT_SYMBOL);
        target->finish = image_symbol(&image, mapping->start, FINISH_SYMBOL);
        target->gadgets.system_call = image_symbol(&image, mapping->start, SYSTEM_CALL_SYMBOL);
    }
    if (same)
        image_close(&image);
    close(file);
}

void target_refresh(struct target *target) {
    mappings_free(&target->mappings);
    target->tid = (pid_t)live_thread_of((uint32_t)target->pid);
    target->mappings = mappings_read((uint32_t)target->tid);
    target->commands = target->safepoint = target->runtimes = 0;
    VEC_EACH (mapping, target->mappings) {
        if (mapping->offset || !strstr(basename(mapping->path), RUNTIME_NAME))
            continue;
        target->runtimes++;
        if (!target->commands)
            recognise_runtime(target, mapping);
    }
}

static struct target_module module_at(const struct target *target, const struct mapping *start) {
    const struct code_file *file = code_file_mapped(&files, (uint32_t)target->tid, start);
    return (struct target_module){file->is_elf ? file : NULL, start->start};
}

// A module begins at the last mapping of a file's start before its code. The code itself may be a
// patched copy from another file.
bool target_open(struct target *target, pid_t pid, const char *runtime_path, struct error *error) {
    *target = (struct target){.pid = pid, .runtime_path = runtime_path, .space.files = &files};
    target_refresh(target);
    const struct mapping *start = NULL;
    bool found = false;
    VEC_EACH (mapping, target->mappings) {
        if (*mapping->path && !mapping->offset)
            start = mapping;
        if (!mapping->executable || !start)
            continue;
        if (is_libc(start) && !target->libc.start)
            target->libc = module_at(target, start);
        if (is_named(start, "ld-@(linux|2.)*") && !target->loader.start)
            target->loader = module_at(target, start);
        if (is_named(start, "libpthread@(.so.0|-2.*.so)*") && !target->libpthread.start)
            target->libpthread = module_at(target, start);
        if (is_libc(start) && !found)
            found = gadgets_find(&target->gadgets, target->tid, mapping);
    }
    return found ||
           fail(error, "process %d has not loaded glibc, which probes need; try --no-probes", pid);
}

void target_close(struct target *target) {
    mappings_free(&target->mappings);
    space_free(&target->space);
}

void target_prepare_unwinding(struct target *target) {
    VEC_EACH (mapping, target->mappings)
        if (mapping->executable && *mapping->path)
            code_file_mapped(&files, (uint32_t)target->tid, mapping);
    if (!target->thread_maker &&
        !(target->thread_maker = target_symbol(target->libc, THREAD_MAKER)))
        target->thread_maker = target_symbol(target->libpthread, THREAD_MAKER); // before glibc 2.34
}

stack_frames_t target_unwind(struct target *target, const struct stopped_thread *thread) {
    struct stack_sample sample = {
        .tid = (uint32_t)thread->tid, .at_ns = now_ns(), .registers.known = ALL_REGISTERS};
    stack_frames_t frames = {0};
    registers_for_dwarf(&thread->registers, sample.registers.values);
    unwind(&target->space, &sample, &frames);
    return frames;
}

// libc has no unwind table around its clone, where a stop often falls.
static bool is_making_thread(const struct target *target, const struct stack_frame *frame) {
    const struct code_site *site = frame->site;
    if (!site || !site->place.file)
        return false;
    return site->place.function == NONE
               ? site->place.file == target->libc.file && frame->interrupted
               : site->address - site->place.address + site->place.function == target->thread_maker;
}

bool target_awaits_birth(struct target *target, const struct stopped_thread *thread) {
    long call = registers_call(&thread->registers);
    if (call == SYS_clone || call == SYS_clone3)
        return registers_result(&thread->registers) < 0;
    stack_frames_t frames = target_unwind(target, thread);
    bool awaits = false;
    VEC_EACH (frame, frames)
        awaits |= is_making_thread(target, frame);
    VEC_FREE(frames);
    return awaits;
}

static long call_once(const struct target *target, struct stopped_thread *thread, long number,
                      const uint64_t arguments[6]) {
    struct hijack hijack;
    if (!hijack_begin(&hijack, thread, &target->gadgets, 0))
        return -1;
    long result = hijack_system_call(&hijack, number, arguments);
    hijack_end(&hijack);
    return result;
}

uint64_t target_allocate(const struct target *target, struct stopped_thread *thread, size_t size) {
    long address = call_once(target, thread, SYS_mmap,
                             (uint64_t[6]){0, size, PROT_READ | PROT_WRITE,
                                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1ULL});
    return address < 0 ? 0 : (uint64_t)address;
}

void target_free(const struct target *target, struct stopped_thread *thread, uint64_t address,
                 size_t size) {
    call_once(target, thread, SYS_munmap, (uint64_t[6]){address, size});
}

// A block of stubs begins with an address in the runtime.
static bool is_runtimes(const struct target *target, const struct mapping *mapping) {
    struct plan_links links = {0};
    tracee_read(target->tid, mapping->start, &links, sizeof links);
    const struct mapping *linked = mapping_at(&target->mappings, links.probe);
    return strstr(mapping->path, RUNTIME_NAME) || (linked && strstr(linked->path, RUNTIME_NAME));
}

bool target_generates_code(const struct target *target) {
    VEC_EACH (mapping, target->mappings)
        if (mapping->executable &&
            fnmatch("@(|[[]anon*|/memfd:*|/dev/*)", mapping->path, FNM_EXTMATCH) == 0 &&
            !is_runtimes(target, mapping))
            return true;
    return false;
}

// The first thread's stack grows when it is read through ptrace, but not through tracee_write.
// glibc keeps another thread's storage at the top of its stack.
bool target_has_room(const struct target *target, const struct stopped_thread *thread) {
    uint64_t sp = registers_sp(&thread->registers), word;
    const struct mapping *stack = mapping_at(&target->mappings, sp);
    if (stack && strcmp(stack->path, "[stack]") == 0)
        return syscall(SYS_ptrace, PTRACE_PEEKDATA, thread->tid, sp - SIGNAL_ROOM, &word) == 0;
    return stack && sp - stack->start > SIGNAL_ROOM && thread->tid != target->pid &&
           stack == mapping_at(&target->mappings, registers_storage(&thread->registers));
}

void target_mend_transfer(const struct target *target, struct stopped_thread *thread) {
    if (target->commands && target_has_room(target, thread) &&
        gadgets_remain(&target->gadgets, target->tid))
        hijack_finish_transfer(thread, &target->gadgets, target->finish);
}

// A filter that we run under too, as in a container, is taken to be harmless.
bool thread_is_sandboxed(const struct stopped_thread *thread) {
    long mode = tracee_status(thread->tid, "Seccomp");
    return mode != SECCOMP_MODE_DISABLED &&
           (mode != SECCOMP_MODE_FILTER || tracee_status(thread->tid, "Seccomp_filters") >
                                               tracee_status(getpid(), "Seccomp_filters"));
}

bool target_may_call(const struct target *target, const struct stopped_thread *thread,
                     struct error *error) {
    return !thread_is_sandboxed(thread) ||
           ptrace(PTRACE_SETOPTIONS, thread->tid, 0,
                  PTRACE_O_TRACESYSGOOD | PTRACE_O_SUSPEND_SECCOMP) == 0 ||
           fail(error,
                "process %d has a seccomp filter that could kill it for changing its code; run "
                "tare as root, outside any sandbox",
                target->pid);
}
