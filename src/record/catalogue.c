#include "record/catalogue.h"

#include "base/atomics.h"
#include "base/compare.h"
#include "base/nearest.h"
#include "process/tracee.h"
#include "record/modules/scope.h"
#include "record/modules/state.h"

#include <string.h>

enum { ROOM_FOR_SHARING = 512 << 20 };

struct catalogue *catalogue_create(const struct record_options *options, struct profile *profile) {
    struct catalogue *catalogue = zeroed(1, sizeof *catalogue);
    catalogue->options = options;
    catalogue->profile = profile;
    pthread_mutex_init(&catalogue->loading, NULL);
    catalogue->room_for_sharing = ROOM_FOR_SHARING;
    catalogue->modules_matched = zeroed(options->modules.count, sizeof(bool));
    return catalogue;
}

void catalogue_destroy(struct catalogue *catalogue) {
    free(catalogue->modules_matched);
    free(catalogue);
}

static void note_matches(struct catalogue *catalogue, const struct module_file *file) {
    const struct globs *modules = &catalogue->options->modules;
    for (size_t i = 0; i < modules->count; i++)
        if (module_matches(file, &modules->items[i], 1))
            catalogue->modules_matched[i] = true;
}

bool catalogue_wants_whole(struct catalogue *catalogue, const char *path) {
    const struct module_file file = {.name = path};
    note_matches(catalogue, &file);
    return scope_of(catalogue->options, &file) == SCOPE_ALL;
}

static const struct plan_function *functions_of(const struct planned *planned) {
    return PLAN_TABLE(planned->plan, functions);
}

static uint32_t index_in(struct catalogue *catalogue, struct planned *planned, uint32_t number) {
    struct profile *profile = catalogue->profile;
    const struct plan *plan = planned->plan;
    const struct plan_function *function = &functions_of(planned)[number];
    if (planned->functions[number])
        return planned->functions[number] - 1;
    uint32_t flags = (function->flags & PLAN_INLINED ? FUNCTION_INLINED : 0U) |
                     (function->flags & PLAN_FRAMELESS ? FUNCTION_FRAMELESS : 0U);
    VEC_PUSH(profile->functions,
             (struct function){.symbol = profile_text(profile, plan_text(plan, function->symbol)),
                               .aliases = profile_text(profile, plan_text(plan, function->aliases)),
                               .file = profile_text(profile, plan_text(plan, function->file)),
                               .skipped = profile_text(profile, plan_text(plan, function->skipped)),
                               .address = plan->base + function->span.address,
                               .module = planned->module,
                               .line = function->line,
                               .flags = flags});
    planned->functions[number] = (uint32_t)profile->functions.count;
    return planned->functions[number] - 1;
}

static void note_remarks(struct profile *profile, const char *lines) {
    while (lines && *lines) {
        size_t length = strcspn(lines, "\n");
        profile_note(profile, "%.*s", (int)length, lines);
        lines += length + (lines[length] == '\n');
    }
}

static int by_first_function(const void *left, const void *right) {
    const struct planned *const *a = left, *const *b = right;
    return COMPARE_KEYS(((*a)->first), ((*b)->first));
}

struct catalogue_entry *catalogue_add(struct catalogue *catalogue, const struct module_file *file,
                                      struct planned planned) {
    struct profile *profile = catalogue->profile;
    const struct plan *plan = planned.plan;
    note_matches(catalogue, file);
    planned.path = profile_text(profile, file->path);
    uint32_t count = plan->functions.count;
    const char *refusal = plan_text(plan, plan->refusal);
    if (!refusal && !planned.first)
        refusal = "the recording already has as many functions as it can hold";
    if (refusal)
        profile_note(profile, "%s has no probes: %s.", basename(planned.path), refusal);
    note_remarks(profile, plan_text(plan, plan->remarks));
    planned.refused = refusal;
    planned.functions = zeroed(count, sizeof *planned.functions);
    planned.module = (uint32_t)VEC_PUSH(
        profile->modules,
        (struct module){.path = planned.path,
                        .build_id = profile_text(profile, plan_text(plan, plan->build_id)),
                        .functions = count});
    for (uint32_t i = 0; i < count && !refusal; i++) {
        if (functions_of(&planned)[i].skipped)
            index_in(catalogue, &planned, i);
        else
            profile->modules.items[planned.module].probed++;
    }
    struct catalogue_entry *entry = zeroed(1, sizeof *entry);
    entry->planned = planned;
    VEC_PUSH(catalogue->entries, entry);
    if (!refusal) {
        VEC_PUSH(catalogue->by_number, &entry->planned);
        VEC_SORT(catalogue->by_number, by_first_function);
    }
    return entry;
}

const struct planned *catalogue_at(const struct catalogue *catalogue, size_t index) {
    return index < catalogue_count(catalogue) ? &catalogue->entries.items[index]->planned : NULL;
}

size_t catalogue_count(const struct catalogue *catalogue) {
    return catalogue->entries.count;
}

const struct load *catalogue_load_at(const struct catalogue *catalogue, size_t index) {
    return index < catalogue->loads.count ? &catalogue->loads.items[index] : NULL;
}

uint64_t catalogue_planning_ns(const struct catalogue *catalogue) {
    return LOAD(catalogue->planning_ns);
}

// The label that was logged so many labels ago, from 1 on. False past the oldest.
static bool read_log(const struct block_log *log, uint32_t age, struct block_label *label) {
    uint32_t count = LOAD(log->count);
    *label = log->labels[(count - age) % LOGGED_BLOCKS];
    return age <= count && age <= LOGGED_BLOCKS;
}

// A sample may be looked at only after its process has ended.
static bool find_label(const struct block_log *log, uint32_t tid, uint64_t start,
                       struct block_label *label) {
    if (tracee_read((pid_t)tid, start + sizeof(struct plan), label, sizeof *label))
        return label->block == start;
    for (uint32_t age = 1; read_log(log, age, label); age++)
        if (label->block == start)
            return true;
    return false;
}

const struct planned *catalogue_block(const struct catalogue *catalogue,
                                      const struct block_log *log, uint32_t tid, uint64_t start,
                                      uint64_t *module) {
    struct block_label label;
    if (!find_label(log, tid, start, &label))
        return NULL;
    const struct planned *planned = catalogue_module(catalogue, label.first_function);
    *module = label.module;
    return planned && planned->first == label.first_function ? planned : NULL;
}

const struct planned *catalogue_block_holding(const struct catalogue *catalogue,
                                              const struct block_log *log, uint32_t image,
                                              uint64_t address, struct block_label *label) {
    for (uint32_t age = 1; read_log(log, age, label); age++) {
        const struct planned *planned = catalogue_module(catalogue, label->first_function);
        if (planned && label->image == image &&
            (address - label->block < planned->plan->functions.offset ||
             address - label->module < planned->plan->module_size))
            return planned;
    }
    return NULL;
}

struct planned *catalogue_module(const struct catalogue *catalogue, uint32_t function) {
    struct planned *const *modules = catalogue->by_number.items;
    size_t low = 0, high = catalogue->by_number.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (modules[middle]->first <= function)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? modules[low - 1] : NULL;
}

const struct plan_function *catalogue_function(const struct catalogue *catalogue,
                                               uint32_t function) {
    const struct planned *planned = catalogue_module(catalogue, function);
    return planned && function - planned->first < planned->plan->functions.count
               ? &functions_of(planned)[function - planned->first]
               : NULL;
}

uint32_t catalogue_index(struct catalogue *catalogue, uint32_t function) {
    struct planned *planned = catalogue_module(catalogue, function);
    return catalogue_function(catalogue, function)
               ? index_in(catalogue, planned, function - planned->first)
               : NONE;
}

static void check_function_pattern(struct catalogue *catalogue, const char *option,
                                   const char *const *glob) {
    struct nearest nearest = {.typed = *glob};
    const struct planned *planned;
    for (size_t module = 0; (planned = catalogue_at(catalogue, module)); module++) {
        for (uint32_t i = 0; i < planned->plan->functions.count; i++) {
            const char *symbol = plan_text(planned->plan, functions_of(planned)[i].symbol);
            if (names_match(*glob, symbol,
                            plan_text(planned->plan, functions_of(planned)[i].aliases)))
                return;
            if (symbol)
                nearest_offer(&nearest, symbol);
        }
    }
    profile_note(catalogue->profile,
                 "%s '%s' matches no function in any module that has probes%s%s.", option, *glob,
                 nearest.name ? "; the nearest name is " : "", nearest.name ? nearest.name : "");
}

void catalogue_check_patterns(struct catalogue *catalogue, bool reached_ready) {
    const struct record_options *options = catalogue->options;
    for (size_t i = 0; i < options->modules.count; i++)
        if (!catalogue->modules_matched[i])
            profile_note(catalogue->profile, "--module '%s' matches no module that was loaded.",
                         options->modules.items[i]);
    for (size_t i = 0; i < options->timed.count; i++)
        check_function_pattern(catalogue, "--time", &options->timed.items[i]);
    for (size_t i = 0; i < options->traced.count; i++)
        check_function_pattern(catalogue, "--trace", &options->traced.items[i]);
    for (size_t i = 0; i < options->only.count; i++)
        check_function_pattern(catalogue, "--only", &options->only.items[i]);
    if (options->boot == UNTIL_FUNCTION && !reached_ready)
        check_function_pattern(catalogue, "--until", &options->until);
}
