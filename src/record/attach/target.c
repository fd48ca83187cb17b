#include "record/attach/target.h"

#include "base/file.h"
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

static int no_debug_file(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
                         const char *file, const char *link, GElf_Word checksum, char **found) {
    (void)module, (void)user, (void)name, (void)base, (void)file, (void)link, (void)checksum,
        (void)found;
    return -1;
}

static const Dwfl_Callbacks file_callbacks = {.find_debuginfo = no_debug_file};

static bool is_named(const struct mapping *mapping, const char *glob) {
    return fnmatch(glob, basename(mapping->path), FNM_EXTMATCH) == 0;
}

static bool is_libc(const struct mapping *mapping) {
    return is_named(mapping, "libc@(.so.6|-2.*.so)*");
}

static Dwfl_Module *report(Dwfl *files, const struct mapping *mapping, int file) {
    Dwfl_Module *module = file < 0 ? NULL
                                   : dwfl_report_elf(files, mapping->path, mapping->path, file,
                                                     mapping->start, false);
    if (!module && file >= 0)
        close(file);
    return module;
}

uint64_t target_symbol(Dwfl_Module *module, const char *name) {
    for (int i = 1, count = dwfl_module_getsymtab(module); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *found = dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL, NULL);
        if (found && symbol.st_shndx != SHN_UNDEF && strcmp(found, name) == 0)
            return address;
    }
    return 0;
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
    Dwfl *files = dwfl_begin(&file_callbacks);
    Dwfl_Module *module = report(files, mapping, file);
    if (same) {
        target->runtime = mapping->start;
        target->commands = target_symbol(module, COMMANDS_SYMBOL);
        target->safepoint = target_symbol(module, SAFEPOINT_SYMBOL);
        target->finish = target_symbol(module, FINISH_SYMBOL);
        target->gadgets.system_call = target_symbol(module, SYSTEM_CALL_SYMBOL);
    }
    dwfl_end(files);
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

static pid_t no_more_threads(Dwfl *files, void *target, void **thread) {
    (void)files, (void)target, (void)thread;
    return 0;
}

static bool any_thread(Dwfl *files, pid_t tid, void *target, void **thread) {
    (void)files, (void)tid;
    *thread = target;
    return true;
}

static bool read_word(Dwfl *files, Dwarf_Addr address, Dwarf_Word *word, void *target) {
    (void)files;
    return tracee_read(((struct target *)target)->tid, address, word, sizeof *word);
}

static bool give_registers(Dwfl_Thread *thread, void *target) {
    uint64_t values[DWARF_REGISTERS];
    registers_for_dwarf(&((struct target *)target)->unwound->registers, values);
    return dwfl_thread_state_registers(thread, 0, DWARF_REGISTERS, values);
}

// The kernel's own library has no file, so one is made.
static int open_module(const struct target *target, const struct mapping *mapping) {
    if (mapping->start == target->runtime)
        return open(target->runtime_path, O_RDONLY | O_CLOEXEC);
    if (strcmp(mapping->path, "[vdso]") != 0)
        return mapping->inode ? mapping_open((uint32_t)target->tid, mapping) : -1;
    size_t size = mapping->end - mapping->start;
    char *image = zeroed(size, 1);
    int file = memfd_create("vdso", MFD_CLOEXEC);
    if (tracee_read(target->tid, mapping->start, image, size))
        write_all(file, image, size);
    free(image);
    return file;
}

// A module begins at the last mapping of a file's start before its code.
static void open_files(struct target *target) {
    static const Dwfl_Thread_Callbacks callbacks = {.next_thread = no_more_threads,
                                                    .get_thread = any_thread,
                                                    .memory_read = read_word,
                                                    .set_initial_registers = give_registers};
    const struct mapping *start = NULL;
    target->files = dwfl_begin(&file_callbacks);
    VEC_EACH (mapping, target->mappings) {
        if (*mapping->path && !mapping->offset)
            start = mapping;
        if (!mapping->executable || !start || strcmp(start->path, mapping->path) != 0)
            continue;
        Dwfl_Module *module = report(target->files, start, open_module(target, start));
        if (is_libc(start) && !target->libc)
            target->libc = module;
        if (is_named(start, "ld-@(linux|2.)*"))
            target->loader = module;
        start = NULL;
    }
    dwfl_report_end(target->files, NULL, NULL);
    dwfl_attach_state(target->files, NULL, target->tid, &callbacks, target);
}

bool target_open(struct target *target, pid_t pid, const char *runtime_path, struct error *error) {
    *target = (struct target){.pid = pid, .runtime_path = runtime_path};
    target_refresh(target);
    open_files(target);
    VEC_EACH (mapping, target->mappings)
        if (mapping->executable && is_libc(mapping) &&
            gadgets_find(&target->gadgets, target->tid, mapping))
            return true;
    return fail(error, "process %d has not loaded glibc, which probes need; try --no-probes", pid);
}

void target_close(struct target *target) {
    mappings_free(&target->mappings);
    dwfl_end(target->files);
}

static int add_frame(Dwfl_Frame *state, void *argument) {
    target_frames_t *frames = argument;
    Dwarf_Addr pc;
    Dwarf_Word sp;
    bool interrupted;
    if (!dwfl_frame_pc(state, &pc, &interrupted) || dwfl_frame_reg(state, DWARF_SP, &sp) != 0)
        return DWARF_CB_ABORT;
    if (frames->count)
        frames->items[frames->count - 1].sp = sp - sizeof pc;
    VEC_PUSH(*frames, (struct target_frame){pc - !interrupted, 0, interrupted});
    return frames->count < MOST_OPEN_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

target_frames_t target_unwind(struct target *target, const struct stopped_thread *thread) {
    target_frames_t frames = {0};
    target->unwound = thread;
    dwfl_getthread_frames(target->files, thread->tid, add_frame, &frames);
    return frames;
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

// glibc keeps a thread's storage at the top of its stack.
bool target_has_room(const struct target *target, const struct stopped_thread *thread) {
    uint64_t sp = registers_sp(&thread->registers);
    const struct mapping *stack = mapping_at(&target->mappings, sp);
    return stack && sp - stack->start > SIGNAL_ROOM &&
           (strcmp(stack->path, "[stack]") == 0 ||
            (thread->tid != target->pid &&
             stack == mapping_at(&target->mappings, registers_storage(&thread->registers))));
}

void target_mend_transfer(const struct target *target, struct stopped_thread *thread) {
    if (target->commands && target_has_room(target, thread) &&
        gadgets_remain(&target->gadgets, target->tid))
        hijack_finish_transfer(thread, &target->gadgets, target->finish);
}

// A filter that we run under too, as in a container, is taken to be harmless.
bool target_may_call(const struct target *target, const struct stopped_thread *thread,
                     struct error *error) {
    long mode = tracee_status(thread->tid, "Seccomp");
    return mode == SECCOMP_MODE_DISABLED ||
           (mode == SECCOMP_MODE_FILTER && tracee_status(thread->tid, "Seccomp_filters") <=
                                               tracee_status(getpid(), "Seccomp_filters")) ||
           ptrace(PTRACE_SETOPTIONS, thread->tid, 0,
                  PTRACE_O_TRACESYSGOOD | PTRACE_O_SUSPEND_SECCOMP) == 0 ||
           fail(error,
                "process %d has a seccomp filter that could kill it for changing its code; run "
                "tare as root, outside any sandbox",
                target->pid);
}
