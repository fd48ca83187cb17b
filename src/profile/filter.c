#include "profile/filter.h"

#include "base/nearest.h"
#include "names/names.h"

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
    return text_matches(pattern, process->name) || is_number(pattern, process->pid);
}

static bool thread_matches(const struct profile *profile, uint32_t row, const char *pattern) {
    const struct thread *thread = &profile->threads.items[row];
    return text_matches(pattern, thread->type) || is_number(pattern, thread->id) ||
           is_number(pattern, thread->tid);
}

static bool path_matches(const char *pattern, const char *path) {
    return text_matches(pattern, file_name(path)) || text_matches(pattern, path);
}

static bool module_matches(const struct profile *profile, uint32_t row, const char *pattern) {
    return path_matches(pattern, profile->modules.items[row].path);
}

static bool function_matches(const struct profile *profile, uint32_t row, const char *pattern) {
    char *symbol = function_symbol(profile, row);
    bool matches = name_matches(pattern, symbol);
    free(symbol);
    return matches;
}

static char *name_process(const struct profile *profile, uint32_t row) {
    return text_of("%s", file_name(profile->processes.items[row].name));
}

static char *name_thread(const struct profile *profile, uint32_t row) {
    const char *type = profile->threads.items[row].type;
    return text_of("%s", type ? type : "?");
}

static char *name_module(const struct profile *profile, uint32_t row) {
    return text_of("%s", module_name(profile, row));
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

bool check_function_pattern(const struct profile *profile, const char *option, const char *pattern,
                            struct error *error) {
    return check(profile, functions_of(profile), option, (struct patterns){&pattern, 1}, error);
}

bool patterns_match_module(struct patterns patterns, const struct module *module) {
    VEC_EACH (pattern, patterns)
        if (path_matches(*pattern, module->path))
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
    free(thread_place);

    bool *used = zeroed(profile->processes.count, sizeof *used);
    VEC_EACH (thread, profile->threads)
        used[thread->process] = true;
    uint32_t *process_place = KEEP_ROWS(profile->processes, used);
    FOLLOW_ROWS(profile->threads, process, process_place);
    free(process_place);
    free(used);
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
    free(chosen);
    free(in_process);
    return profile->threads.count || fail(error, "no thread matches both --process and --thread");
}

static void note_what_stays_summed(struct profile *profile) {
    const struct meters *meters = &profile->meters;
    if (profile->latencies.count || profile->lines.count || meters->scopes.count ||
        meters->counters.count || meters->gauges.count || meters->histograms.count)
        profile_note(profile, "Percentiles, source lines, scopes and counters are recorded for the "
                              "whole run, so --process, --thread and --focus do not narrow them.");
}

bool filter_apply(struct profile *profile, const struct filter *filter, struct error *error) {
    struct kind modules = {"module", profile->modules.count, module_matches, name_module, true};
    bool by_thread = filter->processes.count || filter->threads.count;
    if (by_thread || filter->focus.count)
        note_what_stays_summed(profile);
    return check(profile, modules, "--module", filter->modules, error) &&
           check(profile, functions_of(profile), "--focus", filter->focus, error) &&
           (!by_thread || choose_threads(profile, filter, error));
}
