// Nothing watches a program for signals, since it could notice that. Where it died is worked out
// afterwards: from the kernel's log, a core dump, a call that does not return, or the last samples.
#include "record/harvest/crashes.h"

#include "names/names.h"
#include "process/core_dumps.h"
#include "record/catalogue.h"
#include "symbols/symbolizer.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STILL_RUNNING = -1, STATUS_LOST = -2, CALLERS_SHOWN = 3 };

const char *crash_signal_name(int signal) {
    static const char *const names[] = {
        [SIGILL] = "SIGILL", [SIGTRAP] = "SIGTRAP", [SIGABRT] = "SIGABRT", [SIGBUS] = "SIGBUS",
        [SIGFPE] = "SIGFPE", [SIGSEGV] = "SIGSEGV", [SIGSYS] = "SIGSYS"};
    return (size_t)signal < COUNT_OF(names) ? names[signal] : NULL;
}

// As wait would give it. `tare run` leaves its program unreaped until the profile is saved.
static int exit_status_of(uint32_t pid) {
    char text[1024];
    if (!read_proc(text, sizeof text, "/proc/%u/stat", pid))
        return STATUS_LOST;
    const char *state = strrchr(text, ')');
    return state && state[2] == 'Z' ? (int)strtol(strrchr(text, ' '), NULL, 10) : STILL_RUNNING;
}

// The latest program of the process that has or had this thread, or NONE.
static uint32_t process_of(const struct profile *profile, uint32_t tid) {
    uint32_t pid = tid, found = NONE;
    VEC_EACH (thread, profile->threads)
        if (thread->tid == tid)
            pid = profile->processes.items[thread->process].pid;
    VEC_EACH (process, profile->processes)
        if (process->pid == pid &&
            (found == NONE || process->start_ns >= profile->processes.items[found].start_ns))
            found = (uint32_t)(process - profile->processes.items);
    return found;
}

static void append(char **text, char *more) {
    text_append(text, "%s", more);
    free(more);
}

static bool was_replaced(const struct profile *profile, const char *path, const char *build_id) {
    VEC_EACH (module, profile->modules)
        if (module->build_id && strcmp(module->path, path) == 0)
            return !build_id || strcmp(module->build_id, build_id) != 0;
    return false;
}

static char *place_in_file(const struct profile *profile, const char *path, uint32_t offset) {
    struct error ignored;
    int file = *path == '/' ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    struct symbolizer *symbolizer = file < 0 ? NULL : symbolizer_open(file, path, true, &ignored);
    struct site site = symbolizer && !was_replaced(profile, path, symbolizer_build_id(symbolizer))
                           ? symbolizer_find(symbolizer, offset)
                           : (struct site){0};
    char *place =
        site.symbol ? name_brief(site.symbol) : text_of("%s+0x%x", file_name(path), offset);
    if (site.here.file)
        text_append(&place, " (%s:%u)", file_name(site.here.file), site.here.line);
    if (symbolizer)
        symbolizer_close(symbolizer);
    if (file >= 0)
        close(file);
    return place;
}

static char *place_in_module(const struct profile *profile, const char *path, uint32_t address) {
    struct image image;
    struct error ignored;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    const uint8_t *code =
        image_open(&image, file, path, false, &ignored) ? image_bytes(&image, address, 1) : NULL;
    char *place = code ? place_in_file(profile, path,
                                       (uint32_t)(code - (uint8_t *)elf_rawfile(image.elf, NULL)))
                       : text_of("%s+0x%x", file_name(path), address);
    image_close(&image);
    if (file >= 0)
        close(file);
    return place;
}

static uint32_t origin_of(const struct plan *plan, uint64_t offset) {
    const struct plan_origin *origin = origin_at(plan, offset);
    return origin ? origin->address : 0;
}

// A forked child has the modules of the program that its parent runs.
static const struct planned *planned_holding(const struct recorder *recorder,
                                             const struct process *process, uint64_t address,
                                             struct block_label *label) {
    for (uint32_t image = watched_program_count(recorder->watched); image; image--) {
        const struct program *program = watched_program(recorder->watched, image - 1);
        if (program->pid == process->pid || program->command == process->command) {
            const struct planned *planned = catalogue_block_holding(
                recorder->catalogue, &recorder->arena->block_log, image, address, label);
            if (planned || program->pid == process->pid)
                return planned;
        }
    }
    return NULL;
}

static char *place_of_fault(const struct recorder *recorder, uint32_t process,
                            const struct fault *fault) {
    const struct profile *profile = &recorder->profile;
    struct block_label label;
    const struct planned *planned =
        process == NONE
            ? NULL
            : planned_holding(recorder, &profile->processes.items[process], fault->address, &label);
    char *place = NULL;
    bool in_stub = planned && fault->address - label.module >= planned->plan->module_size;
    if (planned)
        place = place_in_module(profile, planned->path,
                                in_stub ? origin_of(planned->plan, fault->address - label.block)
                                        : (uint32_t)(fault->address - label.module));
    else if (strcmp(file_name(fault->file), file_name(recorder->settings.runtime_path)) == 0)
        return text_of(" in tare's runtime");
    const char *path = fault->file;
    VEC_EACH (module, profile->modules)
        if (strcmp(file_name(module->path), path) == 0)
            path = module->path;
    if (!place && fault->file_offset >= 0)
        place = place_in_file(profile, path, (uint32_t)fault->file_offset);
    char *text = place          ? text_of(" in %s", place)
                 : *fault->file ? text_of(" in %s", fault->file)
                                : text_of(" at address 0x%" PRIx64, fault->address);
    append(&text,
           text_of(in_stub ? ", inside one of tare's stubs, which also run instructions moved "
                             "from the program"
                           : ", outside tare's stubs"));
    free(place);
    return text;
}

static bool is_in_process(const struct profile *profile, uint32_t node, uint32_t process) {
    while (profile->nodes.items[node].parent != NONE)
        node = profile->nodes.items[node].parent;
    VEC_EACH (thread, profile->threads)
        if (thread->root == node && thread->process == process)
            return true;
    return false;
}

static char *path_to(const struct profile *profile, uint32_t node) {
    char *path = text_of("%s", "");
    for (int shown = 0; shown <= CALLERS_SHOWN && profile->nodes.items[node].function != NONE;
         shown++, node = profile->nodes.items[node].parent) {
        char *symbol = function_symbol(profile, profile->nodes.items[node].function),
             *name = name_brief(symbol);
        append(&path, text_of("%s%s",
                              !shown       ? ""
                              : shown == 1 ? ", called from "
                                           : ", from ",
                              name));
        free(name);
        free(symbol);
    }
    return path;
}

static uint32_t call_that_aborted(const struct profile *profile, uint32_t process) {
    static const char *const aborting[] = {"abort", "__assert_fail", "__stack_chk_fail"};
    for (uint32_t at = 0; at < profile->nodes.count; at++) {
        const struct node *node = &profile->nodes.items[at];
        const char *symbol = node->calls && node->function != NONE
                                 ? profile->functions.items[node->function].symbol
                                 : NULL;
        for (size_t i = 0; symbol && i < COUNT_OF(aborting); i++)
            if (strcmp(symbol, aborting[i]) == 0 && is_in_process(profile, at, process))
                return at;
    }
    return NONE;
}

// Of the last stretch of time that has samples, the node with the most.
static uint32_t last_sampled(const struct profile *profile, uint32_t process) {
    struct time_slice last = {.node = NONE};
    for (size_t i = profile->slices.count; i--;) {
        const struct time_slice *slice = &profile->slices.items[i];
        bool better = slice->end_ns > last.end_ns ||
                      (slice->end_ns == last.end_ns && slice->samples > last.samples);
        if (better && slice->samples && profile->nodes.items[slice->node].function != NONE &&
            is_in_process(profile, slice->node, process))
            last = *slice;
    }
    return last.node;
}

static char *place_without_log(const struct profile *profile, uint32_t process, int signal) {
    uint32_t node = signal == SIGABRT ? call_that_aborted(profile, process) : NONE;
    bool exact = node != NONE;
    if (!exact)
        node = last_sampled(profile, process);
    char *path = node == NONE ? NULL : path_to(profile, node);
    char *text =
        exact ? text_of(" in %s, outside tare's stubs", path)
              : text_of(". Where, and whether in one of tare's stubs, is not known: no "
                        "report of a fault could be read from the kernel's log or a core dump");
    if (!exact && signal != SIGABRT)
        append(&text, text_of(core_dumps_are_files()
                                  ? ". After 'ulimit -c unlimited', another run would say"
                                  : ". A service takes this system's core dumps, and may have it"));
    if (!exact && path)
        append(&text, text_of(". Its last samples were mostly in %s", path));
    free(path);
    return text;
}

// A first program without probes has no row if it died before it could be sampled.
static void note_crash(struct recorder *recorder, uint32_t process, int signal, char *place) {
    const char *name = process == NONE ? NULL : recorder->profile.processes.items[process].name;
    profile_note(&recorder->profile, "%s was killed by %s%s. %s", name ? name : "The program",
                 crash_signal_name(signal), place,
                 recorder->samples_root
                     ? "tare had changed none of its code."
                     : "To tell tare's fault from the program's, run it again with --no-probes, or "
                       "with --exclude for a function or module.");
    free(place);
}

void note_crashes(struct recorder *recorder) {
    const struct profile *profile = &recorder->profile;
    int status = exit_status_of(recorder->root_pid);
    if (status == 0 || status == STILL_RUNNING)
        return;
    uint32_t root = process_of(profile, recorder->root_pid);
    int signal = status > 0 && WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    faults_t faults = faults_since(recorder->clock.ns);
    add_faults_from_dumps(&faults, profile->started_unix_ns);
    struct map noted = {0};
    VEC_EACH (fault, faults) {
        uint32_t process = process_of(profile, fault->tid);
        // An abort's own address is always in libc; its callers say more.
        if ((process == NONE && fault->tid != recorder->root_pid) ||
            !crash_signal_name(fault->signal) || fault->signal == SIGABRT ||
            map_get(&noted, process, 0) != NONE)
            continue;
        note_crash(recorder, process, fault->signal, place_of_fault(recorder, process, fault));
        *map_at(&noted, process, 0) = true;
    }
    if (crash_signal_name(signal) && map_get(&noted, root, 0) == NONE)
        note_crash(recorder, root, signal, place_without_log(profile, root, signal));
    map_free(&noted);
    VEC_FREE(faults);
}
