#include "profile/filter.h"

#include "base/command_line.h"
#include "base/nearest.h"
#include "names/names.h"
#include "profile/labels.h"
#include "profile/reshape/inlining.h"
#include "profile/reshape/range.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { MOST_SUGGESTIONS = 3 };

// One of the profile's tables, as patterns see it.
struct kind {
    const char *noun;
    size_t count;
    bool (*matches)(const struct profile *profile, uint32_t row, const char *pattern);
    char *(*name)(const struct profile *profile, uint32_t row);
    bool few; // so few that any names are worth offering
};

static bool is_number(const char *pattern, int64_t number) {
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, number);
    return strcmp(pattern, digits) == 0;
}

static bool process_matches(const struct profile *profile, uint32_t row, const char *pattern) {
    const struct process *process = &profile->processes.items[row];
    return text_matches(pattern, process->name) || text_matches(pattern, process->title) ||
           is_number(pattern, process->pid);
}

static bool thread_matches(const struct profile *profile, uint32_t row, const char *pattern) {
    const struct thread *thread = &profile->threads.items[row];
    return text_matches(pattern, thread->type) || is_number(pattern, thread->id) ||
           is_number(pattern, thread->tid);
}

static bool names_module(const char *pattern, const struct module *module) {
    return text_matches(pattern, file_name(module->path)) || text_matches(pattern, module->path) ||
           text_matches(pattern, module->name);
}

static bool module_matches(const struct profile *profile, uint32_t row, const char *pattern) {
    return names_module(pattern, &profile->modules.items[row]);
}

bool function_matches(const struct profile *profile, uint32_t function, const char *pattern) {
    char *symbol = function_symbol(profile, function), *label = unnamed_label(profile, function);
    bool matches = names_match(pattern, symbol, profile->functions.items[function].aliases) ||
                   text_matches(pattern, label);
    free(label);
    free(symbol);
    return matches;
}

static bool code_matches(const struct profile *profile, uint32_t function, const char *pattern) {
    return module_matches(profile, profile->functions.items[function].module, pattern) ||
           function_matches(profile, function, pattern);
}

static char *name_process(const struct profile *profile, uint32_t row) {
    return text_of("%s", file_name(profile->processes.items[row].name));
}

static char *name_thread(const struct profile *profile, uint32_t row) {
    const char *type = profile->threads.items[row].type;
    return text_of("%s", type ? type : "?");
}

static char *name_module(const struct profile *profile, uint32_t row) {
    return text_of("%s", module_label(profile, row));
}

static char *name_function(const struct profile *profile, uint32_t row) {
    char *symbol = function_symbol(profile, row), *name = name_brief(symbol);
    free(symbol);
    return name;
}

static struct kind functions_of(const struct profile *profile) {
    return (struct kind){"function", profile->functions.count, function_matches, name_function,
                         false};
}

static struct kind code_of(const struct profile *profile) {
    return (struct kind){"function or module", profile->functions.count, code_matches,
                         name_function, false};
}

// Takes the nearest name out of `names`, with every copy of it.
static char *take_nearest(char **names, const struct kind *kind, const char *pattern) {
    struct nearest nearest = {.typed = pattern};
    const char *any = NULL;
    for (size_t i = 0; i < kind->count; i++) {
        if (*names[i])
            nearest_offer(&nearest, names[i]);
        if (*names[i] && kind->few && !any)
            any = names[i];
    }
    if (!nearest.name && !any)
        return NULL;
    char *taken = text_of("%s", nearest.name ? nearest.name : any);
    for (size_t i = 0; i < kind->count; i++)
        if (strcmp(names[i], taken) == 0)
            *names[i] = '\0';
    return taken;
}

static void suggest(const struct profile *profile, const struct kind *kind, const char *pattern,
                    struct error *error) {
    char **names = zeroed(kind->count, sizeof *names), *name;
    for (uint32_t i = 0; i < kind->count; i++)
        names[i] = kind->name(profile, i);
    for (int i = 0; i < MOST_SUGGESTIONS && (name = take_nearest(names, kind, pattern)); i++) {
        size_t length = strlen(error->text);
        snprintf(error->text + length, sizeof error->text - length, "%s '%s'",
                 i ? "," : "; the nearest:", name);
        free(name);
    }
    for (size_t i = 0; i < kind->count; i++)
        free(names[i]);
    free(names);
}

static bool check(const struct profile *profile, struct kind kind, const char *option,
                  struct patterns patterns, struct error *error) {
    VEC_EACH (pattern, patterns) {
        uint32_t row = 0;
        while (row < kind.count && !kind.matches(profile, row, *pattern))
            row++;
        if (row == kind.count) {
            fail(error, "%s '%s' matches no recorded %s", option, *pattern, kind.noun);
            suggest(profile, &kind, *pattern, error);
            return false;
        }
    }
    return true;
}

static bool *matching(const struct profile *profile, struct kind kind, struct patterns patterns) {
    bool *chosen = zeroed(kind.count, sizeof *chosen);
    for (uint32_t row = 0; row < kind.count; row++) {
        chosen[row] = !patterns.count;
        VEC_EACH (pattern, patterns)
            chosen[row] = chosen[row] || kind.matches(profile, row, *pattern);
    }
    return chosen;
}

bool *functions_matching(const struct profile *profile, struct patterns patterns) {
    return matching(profile, functions_of(profile), patterns);
}

bool *functions_hidden(const struct profile *profile, struct patterns patterns) {
    return patterns.count ? matching(profile, code_of(profile), patterns)
                          : zeroed(profile->functions.count, sizeof(bool));
}

bool check_function_pattern(const struct profile *profile, const char *option, const char *pattern,
                            struct error *error) {
    return check(profile, functions_of(profile), option, (struct patterns){&pattern, 1}, error);
}

bool check_code_pattern(const struct profile *profile, const char *option, const char *pattern,
                        struct error *error) {
    if (check_function_pattern(profile, option, pattern, error))
        return true;
    VEC_EACH (location, profile->locations)
        if (names_match(pattern, NULL, location->inlined))
            return true;
    VEC_EACH (line, profile->lines)
        if (names_match(pattern, NULL, line->inlined))
            return true;
    return false;
}

bool patterns_match_module(struct patterns patterns, const struct module *module) {
    VEC_EACH (pattern, patterns)
        if (names_module(*pattern, module))
            return true;
    return !patterns.count;
}

// Keeps the chosen rows of a VEC, and yields each one's new index or NONE, to be freed.
#define KEEP_ROWS(vec, chosen)                                                                     \
    ({                                                                                             \
        uint32_t *place = zeroed((vec).count, sizeof *place), kept = 0;                            \
        for (size_t i = 0; i < (vec).count; i++)                                                   \
            if ((place[i] = (chosen)[i] ? kept : NONE) != NONE)                                    \
                (vec).items[kept++] = (vec).items[i];                                              \
        (vec).count = kept;                                                                        \
        place;                                                                                     \
    })

// Renumbers a field after KEEP_ROWS, and drops the rows that referred to a dropped one.
#define FOLLOW_ROWS(vec, field, place)                                                             \
    ({                                                                                             \
        size_t kept = 0;                                                                           \
        VEC_EACH (row, vec)                                                                        \
            if (row->field != NONE && (row->field = (place)[row->field]) != NONE)                  \
                (vec).items[kept++] = *row;                                                        \
        (vec).count = kept;                                                                        \
    })

void keep_threads(struct profile *profile, const bool *chosen) {
    uint32_t *thread_place = KEEP_ROWS(profile->threads, chosen);
    FOLLOW_ROWS(profile->slowest, thread, thread_place);
    FOLLOW_ROWS(profile->meters.states, thread, thread_place);
    FOLLOW_ROWS(profile->meters.timeline, thread, thread_place);
    FOLLOW_ROWS(profile->calls.trace, thread, thread_place);
    free(thread_place);

    bool *used = zeroed(profile->processes.count, sizeof *used);
    VEC_EACH (thread, profile->threads)
        used[thread->process] = true;
    uint32_t *process_place = KEEP_ROWS(profile->processes, used);
    FOLLOW_ROWS(profile->threads, process, process_place);
    FOLLOW_ROWS(profile->heap.timeline, process, process_place);
    free(process_place);
    free(used);
}

// A program may have ended too soon to get a row, so the patterns are tried on its name too.
static bool is_chosen(const struct profile *profile, struct patterns patterns,
                      const char *program) {
    VEC_EACH (pattern, patterns)
        if (text_matches(*pattern, program))
            return true;
    VEC_EACH (process, profile->processes)
        if (process->name && strcmp(process->name, program) == 0)
            return true;
    return false;
}

static void keep_gaps_of_chosen(struct profile *profile, struct patterns processes) {
    size_t kept = 0;
    VEC_EACH (gap, profile->gaps)
        if (!gap->program || is_chosen(profile, processes, gap->program))
            profile->gaps.items[kept++] = *gap;
    profile->gaps.count = kept;
}

static bool choose_threads(struct profile *profile, const struct filter *filter,
                           struct error *error) {
    struct kind processes = {"process", profile->processes.count, process_matches, name_process,
                             true};
    struct kind threads = {"thread", profile->threads.count, thread_matches, name_thread, true};
    if (!check(profile, processes, "--process", filter->processes, error) ||
        !check(profile, threads, "--thread", filter->threads, error))
        return false;
    bool *in_process = matching(profile, processes, filter->processes);
    bool *chosen = matching(profile, threads, filter->threads);
    for (size_t i = 0; i < threads.count; i++)
        chosen[i] &= in_process[profile->threads.items[i].process];
    keep_threads(profile, chosen);
    if (filter->processes.count)
        keep_gaps_of_chosen(profile, filter->processes);
    free(chosen);
    free(in_process);
    return profile->threads.count || fail(error, "no thread matches both --process and --thread");
}

static void note_what_stays_summed(struct profile *profile) {
    const struct meters *meters = &profile->meters;
    if (profile->latencies.count || profile->lines.count || meters->scopes.count ||
        meters->counters.count || meters->gauges.count || meters->histograms.count)
        profile_note(profile,
                     "Percentiles, %sscopes and counters are recorded for the whole run, so "
                     "--process, --thread and --focus do not narrow them.",
                     profile->sample_rows.count && !profile->lines.count ? "" : "source lines, ");
}

// A function that only samples found has no count, rather than a count of 0.
static void mark_uncounted_functions(struct profile *profile) {
    bool *called = zeroed(profile->functions.count, sizeof *called);
    VEC_EACH (node, profile->nodes)
        if (node->calls && node->function != NONE)
            called[node->function] = true;
    VEC_EACH (node, profile->nodes)
        if (node->flags & NODE_UNCOUNTED && node->function != NONE && !called[node->function])
            profile->functions.items[node->function].flags |= FUNCTION_UNCOUNTED;
    free(called);
}

bool filter_apply(struct profile *profile, const struct filter *filter, struct error *error) {
    struct kind modules = {"module", profile->modules.count, module_matches, name_module, true};
    bool by_thread = filter->processes.count || filter->threads.count;
    mark_uncounted_functions(profile);
    if (filter->has_range && !cut_to_range(profile, filter->from_ns, filter->to_ns, error))
        return false;
    if (filter->inlined)
        expand_inlined(profile);
    if (by_thread || filter->focus.count)
        note_what_stays_summed(profile);
    return check(profile, modules, "--module", filter->modules, error) &&
           check(profile, functions_of(profile), "--focus", filter->focus, error) &&
           check(profile, code_of(profile), "--hide", filter->hidden, error) &&
           (!by_thread || choose_threads(profile, filter, error));
}

static void describe_patterns(char **text, const char *option, struct patterns patterns) {
    VEC_EACH (pattern, patterns) {
        char *words = command_line_of((const char *const[]){option, *pattern, NULL});
        text_append(text, " %s", words);
        free(words);
    }
}

char *filter_description(const struct filter *filter) {
    char *text = text_of("%s", filter->inlined ? " --inlined" : "");
    describe_patterns(&text, "--process", filter->processes);
    describe_patterns(&text, "--thread", filter->threads);
    describe_patterns(&text, "--module", filter->modules);
    describe_patterns(&text, "--focus", filter->focus);
    describe_patterns(&text, "--hide", filter->hidden);
    if (filter->has_range)
        text_append(&text, " --from %.9g", (double)filter->from_ns / 1e9);
    if (filter->has_range && filter->to_ns != UINT64_MAX)
        text_append(&text, " --to %.9g", (double)filter->to_ns / 1e9);
    char *description = *text ? text_of("%s", text + 1) : NULL;
    free(text);
    return description;
}
