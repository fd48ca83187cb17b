#include "record/catalogue.h"

#include "base/nearest.h"
#include "base/ticks.h"
#include "cache/ahead.h"
#include "cache/cache.h"
#include "process/mappings.h"
#include "process/tracee.h"
#include "record/messages.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SLOW_TO_PLAN = 8 << 20 };

struct catalogue {
    uint32_t next_function;
    bool *modules_matched;
};

struct catalogue *catalogue_create(const struct record_options *options) {
    struct catalogue *catalogue = zeroed(1, sizeof *catalogue);
    catalogue->next_function = 1;
    catalogue->modules_matched = zeroed(options->modules.count, sizeof(bool));
    return catalogue;
}

void catalogue_destroy(struct catalogue *catalogue) {
    free(catalogue->modules_matched);
    free(catalogue);
}

static bool matches_any(const char *name, const char *const *globs, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (fnmatch(globs[i], name, 0) == 0 || fnmatch(globs[i], basename(name), 0) == 0)
            return true;
    return false;
}

// A library is asked for by a link's name, and found under its target's.
static bool names_module(const struct module_file *file, const char *const *globs, size_t count) {
    return matches_any(file->path, globs, count) || matches_any(file->name, globs, count);
}

static enum plan_scope scope_of(struct recorder *recorder, const struct module_file *file) {
    static const char *const hooked[] = {"ld-linux-x86-64.so.*", "ld-2.*.so", "libtare.so*"};
    static const char *const runtime[] = {"libc.so.*",      "libm.so.*",      "libmvec.so.*",
                                          "libgcc_s.so.*",  "libstdc++.so.*", "libc++.so.*",
                                          "libc++abi.so.*", "libunwind.so.*", "libpthread.so.*",
                                          "libdl.so.*",     "librt.so.*"};
    const struct record_options *options = &recorder->options;
    bool asked_for = false;
    for (size_t i = 0; i < options->modules.count; i++)
        if (names_module(file, &options->modules.items[i], 1))
            asked_for = recorder->modules_matched[i] = true;
    if (names_module(file, options->excluded.items, options->excluded.count))
        return SCOPE_HOOKS;
    if (asked_for)
        return SCOPE_ALL;
    if (names_module(file, hooked, COUNT_OF(hooked)))
        return SCOPE_HOOKS;
    return names_module(file, runtime, COUNT_OF(runtime)) ? SCOPE_ENTRIES : SCOPE_ALL;
}

bool catalogue_wants_whole(struct recorder *recorder, const char *path) {
    return scope_of(recorder, &(struct module_file){.name = path}) == SCOPE_ALL;
}

static struct plan_options options_for(struct recorder *recorder, const struct module_file *file) {
    const struct record_options *options = &recorder->options;
    return (struct plan_options){.scope = scope_of(recorder, file),
                                 .ticks = recorder->settings.ticks,
                                 .boot = options->boot,
                                 .heap = options->heap,
                                 .locks = options->locks,
                                 .whole_runtime = options->modules.count,
                                 .excluded = options->excluded,
                                 .timed = options->timed,
                                 .ready = {&options->until, options->boot == UNTIL_FUNCTION}};
}

static bool is_planned(const struct recorder *recorder, const char *path) {
    VEC_EACH (planned, recorder->plans)
        if (strcmp(planned->path, path) == 0)
            return true;
    return false;
}

// The process will ask for its other modules next. The last to be loaded lie lowest, so this meets
// its requests halfway.
static void plan_ahead(struct recorder *recorder, uint32_t pid, const char *current) {
    mappings_t mappings = mappings_read(pid);
    jobs_t jobs = {0};
    VEC_EACH (mapping, mappings) {
        struct module_file file;
        const char *path = mapping->path;
        if (mapping->executable && *path == '/' && strcmp(path, current) != 0 &&
            strcmp(path, recorder->settings.runtime_path) != 0 && !is_planned(recorder, path) &&
            module_file_open(&file, pid, path, mapping->start))
            VEC_PUSH(jobs, (struct job){file.descriptor, text_of("%s", file.path),
                                        options_for(recorder, &file)});
    }
    mappings_free(&mappings);
    ahead_start(jobs);
}

static const struct plan *plan_for(struct recorder *recorder, uint32_t pid,
                                   const struct module_file *file, off_t size) {
    struct plan_options wanted = options_for(recorder, file);
    const struct plan *cached = cache_find(file->descriptor, file->path, &wanted);
    if (cached)
        return cached;
    if (ahead_is_idle())
        plan_ahead(recorder, pid, file->path);
    if (size > SLOW_TO_PLAN)
        message_send(recorder->front, MESSAGE_PLANNING, 0, basename(file->path));
    uint64_t start = now_ns();
    struct plan *plan = plan_make(file->descriptor, file->path, &wanted);
    cache_keep(plan, file->descriptor, file->path, &wanted);
    __atomic_fetch_add(&recorder->planning_ns, now_ns() - start, __ATOMIC_RELAXED);
    if (size > SLOW_TO_PLAN)
        message_send(recorder->front, MESSAGE_PLANNED, 0, "");
    return plan;
}

static const struct plan_function *functions_of(const struct planned *planned) {
    return PLAN_TABLE(planned->plan, functions);
}

static uint32_t index_in(struct recorder *recorder, struct planned *planned, uint32_t number) {
    struct profile *profile = &recorder->profile;
    const struct plan *plan = planned->plan;
    const struct plan_function *function = &functions_of(planned)[number];
    if (planned->functions[number])
        return planned->functions[number] - 1;
    uint32_t flags = (function->flags & PLAN_INLINED ? FUNCTION_INLINED : 0U) |
                     (function->flags & PLAN_FRAMELESS ? FUNCTION_FRAMELESS : 0U);
    VEC_PUSH(profile->functions,
             (struct function){.symbol = profile_text(profile, plan_text(plan, function->symbol)),
                               .file = profile_text(profile, plan_text(plan, function->file)),
                               .skipped = profile_text(profile, plan_text(plan, function->skipped)),
                               .address = plan->base + function->span.address,
                               .module = planned->module,
                               .line = function->line,
                               .flags = flags});
    planned->functions[number] = (uint32_t)profile->functions.count;
    return planned->functions[number] - 1;
}

static struct planned *add(struct recorder *recorder, struct planned planned) {
    struct profile *profile = &recorder->profile;
    const struct plan *plan = planned.plan;
    uint32_t count = plan->functions.count;
    const char *refusal = plan_text(plan, plan->refusal);
    if (count + recorder->next_function >= ARENA_NO_CALLER)
        refusal = "the recording already has as many functions as it can hold";
    if (refusal)
        profile_note(profile, "%s has no probes: %s.", basename(planned.path), refusal);
    planned.refused = refusal;
    planned.first = recorder->next_function;
    planned.functions = zeroed(count, sizeof *planned.functions);
    planned.module = (uint32_t)VEC_PUSH(
        profile->modules,
        (struct module){.path = planned.path,
                        .build_id = profile_text(profile, plan_text(plan, plan->build_id)),
                        .functions = count});
    recorder->next_function += refusal ? 1 : count + 1;
    for (uint32_t i = 0; i < count && !refusal; i++) {
        if (functions_of(&planned)[i].skipped)
            index_in(recorder, &planned, i);
        else
            profile->modules.items[planned.module].probed++;
    }
    size_t index = VEC_PUSH(recorder->plans, planned);
    return &recorder->plans.items[index];
}

static struct planned *find(const struct recorder *recorder, const struct planned *wanted) {
    VEC_EACH (planned, recorder->plans)
        if (planned->device == wanted->device && planned->inode == wanted->inode &&
            planned->changed_ns == wanted->changed_ns)
            return planned;
    return NULL;
}

static void name_program(struct recorder *recorder, uint32_t pid, const struct planned *planned) {
    for (size_t i = recorder->programs.count; i--;) {
        struct program *program = &recorder->programs.items[i];
        if (program->pid != pid)
            continue;
        program->module = planned->module;
        // The kernel keeps only the start of a name.
        if (strncmp(program->name, basename(planned->path), strlen(program->name)) == 0 &&
            strlen(program->name) == sizeof(struct task){0}.name - 1)
            program->name = profile_text(&recorder->profile, basename(planned->path));
        return;
    }
}

uint32_t catalogue_load(struct recorder *recorder, uint32_t pid, const char *name,
                        uint64_t address) {
    if (*name && !strchr(name, '/'))
        return 0; // the kernel's own library, which has no file
    struct module_file file;
    struct stat status;
    if (!module_file_open(&file, pid, name, address) || fstat(file.descriptor, &status) != 0) {
        recorder_lock(recorder);
        profile_note(&recorder->profile, "%s has no probes: its file cannot be read.",
                     *name ? name : "A program");
        recorder_unlock(recorder);
        return 0;
    }
    struct planned wanted = {.device = status.st_dev,
                             .inode = status.st_ino,
                             .changed_ns = (uint64_t)status.st_ctim.tv_sec * SECOND +
                                           (uint64_t)status.st_ctim.tv_nsec};
    struct planned *planned = find(recorder, &wanted); // only this thread adds to them
    if (!planned)
        wanted.plan = plan_for(recorder, pid, &file, status.st_size);
    close(file.descriptor);

    recorder_lock(recorder);
    wanted.path = profile_text(&recorder->profile, file.path);
    if (!planned)
        planned = add(recorder, wanted);
    if (!*name)
        name_program(recorder, pid, planned);
    if (recorder->options.boot)
        VEC_PUSH(recorder->loads, (struct load){pid, planned->module, ticks_now()});
    recorder_unlock(recorder);
    return planned->refused || !planned->plan->patches.count ? 0 : planned->first;
}

const struct planned *catalogue_at(const struct recorder *recorder, size_t index) {
    return index < recorder->plans.count ? &recorder->plans.items[index] : NULL;
}

size_t catalogue_count(const struct recorder *recorder) {
    return recorder->plans.count;
}

const struct load *catalogue_load_at(const struct recorder *recorder, size_t index) {
    return index < recorder->loads.count ? &recorder->loads.items[index] : NULL;
}

uint64_t catalogue_planning_ns(const struct recorder *recorder) {
    return LOAD(recorder->planning_ns);
}

const struct planned *catalogue_block(const struct recorder *recorder, uint32_t tid, uint64_t start,
                                      uint64_t *module) {
    struct plan header;
    struct block_label label;
    if (!tracee_read((pid_t)tid, start, &header, sizeof header) ||
        !tracee_read((pid_t)tid, start + sizeof header, &label, sizeof label) ||
        label.block != start)
        return NULL;
    const struct planned *planned = catalogue_module(recorder, label.first_function);
    *module = label.module;
    return planned && planned->plan->size == header.size ? planned : NULL;
}

struct planned *catalogue_module(const struct recorder *recorder, uint32_t function) {
    size_t low = 0, high = recorder->plans.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (recorder->plans.items[middle].first <= function)
            low = middle + 1;
        else
            high = middle;
    }
    return low && !recorder->plans.items[low - 1].refused ? &recorder->plans.items[low - 1] : NULL;
}

const struct plan_function *catalogue_function(const struct recorder *recorder, uint32_t function) {
    const struct planned *planned = catalogue_module(recorder, function);
    return planned && function - planned->first < planned->plan->functions.count
               ? &functions_of(planned)[function - planned->first]
               : NULL;
}

uint32_t catalogue_index(struct recorder *recorder, uint32_t function) {
    struct planned *planned = catalogue_module(recorder, function);
    return catalogue_function(recorder, function)
               ? index_in(recorder, planned, function - planned->first)
               : NONE;
}

static void check_function_pattern(struct recorder *recorder, const char *option,
                                   const char *const *glob) {
    struct nearest nearest = {.typed = *glob};
    VEC_EACH (planned, recorder->plans) {
        for (uint32_t i = 0; i < planned->plan->functions.count; i++) {
            const char *symbol = plan_text(planned->plan, functions_of(planned)[i].symbol);
            if (globs_match_symbol((struct globs){glob, 1}, symbol))
                return;
            if (symbol)
                nearest_offer(&nearest, symbol);
        }
    }
    profile_note(&recorder->profile,
                 "%s '%s' matches no function in any module that was loaded%s%s.", option, *glob,
                 nearest.name ? "; the nearest name is " : "", nearest.name ? nearest.name : "");
}

void catalogue_check_patterns(struct recorder *recorder) {
    const struct record_options *options = &recorder->options;
    for (size_t i = 0; i < options->modules.count; i++)
        if (!recorder->modules_matched[i])
            profile_note(&recorder->profile, "--module '%s' matches no module that was loaded.",
                         options->modules.items[i]);
    for (size_t i = 0; i < options->timed.count; i++)
        check_function_pattern(recorder, "--time", &options->timed.items[i]);
    for (size_t i = 0; i < options->only.count; i++)
        check_function_pattern(recorder, "--only", &options->only.items[i]);
    if (options->boot == UNTIL_FUNCTION && !recorder->ready_ticks)
        check_function_pattern(recorder, "--until", &options->until);
}
