#include "record/intercepts/intercepts.h"

#include "base/now.h"
#include "plan/intercepts.h"
#include "process/tracee.h"
#include "protocol/intercepts.h"
#include "protocol/locks.h"
#include "record/intercepts/state.h"

#include <inttypes.h>
#include <sys/param.h>

size_t intercepts_size(const struct arena_settings *settings) {
    size_t size =
        sizeof(struct resident_peaks) + heap_tables_size(settings) + lock_tables_size(settings);
    return (size + ARENA_ALIGNMENT - 1) / ARENA_ALIGNMENT * ARENA_ALIGNMENT;
}

void intercepts_start(struct recorder *recorder) {
    recorder->intercepts = zeroed(1, sizeof *recorder->intercepts);
    if (recorder->settings.heap)
        heap_start(recorder);
    if (recorder->settings.locks)
        locks_start(recorder);
}

void add_figure(struct recorder *recorder, uint32_t node, enum metric metric, uint64_t value) {
    if (value && node != NONE)
        ROW_AT(row_slot(recorder, FIGURE_ROWS, node, metric), recorder->profile.figures,
               (struct figure){node, metric, 0})
            ->value += value;
}

// After a tail call or in a recursion, the caller is not the parent but another of its children.
uint32_t node_of_caller(const struct imported_thread *imported, uint32_t index,
                        struct map *siblings) {
    const struct visit *visits = imported->visits->items, *visit = &visits[index];
    if (visit->parent == NONE || imported->placed[index] == NONE)
        return imported->placed[index];
    uint32_t caller = visit->parent;
    if (visit->caller && visit->caller != visits[caller].function) {
        for (uint32_t i = siblings->count ? 0 : (uint32_t)imported->visits->count; i--;)
            if (imported->placed[i] != NONE)
                *map_at(siblings, visits[i].parent, visits[i].function) = i;
        uint32_t sibling = map_get(siblings, visit->parent, visit->caller);
        caller = sibling == NONE ? caller : sibling;
    }
    return imported->placed[imported->placed[caller] == NONE ? index : caller];
}

void note_loss(struct recorder *recorder, const struct watched_process *process, uint64_t count,
               enum gap_kind kind, const char *what) {
    if (!count)
        return;
    const char *program = watched_program(recorder->watched, process->program)->name;
    profile_note(&recorder->profile, "A table was full: %" PRIu64 " of %s's %s.", count, program,
                 what);
    profile_add_gap(&recorder->profile, program, kind, "%s filled a table", program);
}

// Each function of the profile is looked at once.
static void note_skipped(struct recorder *recorder) {
    struct profile *profile = &recorder->profile;
    struct plan_options options = {.heap = recorder->settings.heap,
                                   .locks = recorder->settings.locks};
    for (size_t *next = &recorder->intercepts->functions_seen; *next < profile->functions.count;) {
        const struct function *function = &profile->functions.items[(*next)++];
        if (!function->skipped ||
            !intercept_kind(function->symbol, function->aliases, &options, true))
            continue;
        profile_note(profile,
                     "%s has no probe (%s), so the heap and the locks may miss what it did.",
                     function->symbol, function->skipped);
        profile_add_gap(profile, NULL, GAP_HEAP | GAP_LOCKS, "%s has no probe (%s)",
                        function->symbol, function->skipped);
    }
}

bool intercepts_need_node(const struct recorder *recorder, uint32_t node) {
    return recorder->settings.locks && locks_need_node(recorder, node);
}

void intercepts_harvest_thread(struct recorder *recorder, const struct imported_thread *imported) {
    if (recorder->settings.heap)
        heap_harvest_thread(recorder, imported);
    if (recorder->settings.locks)
        locks_harvest_thread(recorder, imported);
}

// A process that ends in order leaves its peak. One that still runs is asked.
static void add_resident_peak(struct recorder *recorder, const struct watched_process *process,
                              struct process *row) {
    uint64_t peak =
        LOAD(resident_peaks(recorder->arena, &recorder->settings)->bytes[process->slot]);
    if (!peak && !LOAD(recorder->arena->processes[process->slot].in_exec))
        peak = (uint64_t)tracee_status((pid_t)process->pid, "VmHWM") << 10;
    row->peak_resident_bytes = MAX(row->peak_resident_bytes, peak);
}

void intercepts_note_unprobed(struct recorder *recorder, const char *program) {
    if (recorder->settings.heap || recorder->settings.locks)
        profile_note(&recorder->profile, "%s has no probes, which --heap and --locks need.",
                     program);
    if (recorder->settings.call_details)
        profile_note(&recorder->profile, "%s has no probes, which --time and --trace need.",
                     program);
}

void intercepts_harvest_process(struct recorder *recorder, const struct watched_process *process,
                                uint32_t row) {
    const char *program = watched_program(recorder->watched, process->program)->name;
    if (!process->slot) {
        intercepts_note_unprobed(recorder, program);
        profile_add_gap(&recorder->profile, program, GAP_ALL, "%s has no probes", program);
        return;
    }
    if (LOAD(recorder->arena->processes[process->slot].troubles) &
        (TROUBLE_NO_ACCESS | TROUBLE_NO_ROOM))
        profile_add_gap(&recorder->profile, program, GAP_ALL,
                        "%s has children or threads that were not recorded", program);
    if (recorder->settings.heap) {
        heap_harvest_process(recorder, process);
        heap_timeline_harvest(recorder, process->slot, row);
    }
    if (recorder->settings.locks)
        locks_harvest_process(recorder, process);
    if (recorder->settings.heap || recorder->settings.locks)
        note_skipped(recorder);
    add_resident_peak(recorder, process, &recorder->profile.processes.items[row]);
}

static bool waits_for_lock(const struct function *function) {
    uint32_t kind = intercept_kind(function->symbol, function->aliases,
                                   &(struct plan_options){.locks = true}, true);
    return kind == CALL_MUTEX_LOCK || kind == CALL_READ_LOCK || kind == CALL_WRITE_LOCK ||
           kind == CALL_SEMAPHORE_WAIT;
}

// Such a wait passed no probe, so only the samples have it.
void intercepts_note_earlier_waits(struct recorder *recorder) {
    enum { NOTABLE_NS = 20 * MILLISECOND };
    struct profile *profile = &recorder->profile;
    if (!recorder->settings.locks || !recorder->options.target)
        return;
    uint64_t sampled_ns = 0, timed_ns = 0;
    VEC_EACH (wait, profile->waits) {
        uint32_t function = profile->nodes.items[wait->node].function;
        if (function != NONE && waits_for_lock(&profile->functions.items[function]))
            sampled_ns += wait->ns;
    }
    VEC_EACH (use, profile->locks.uses)
        timed_ns += lock_is_futex(profile->locks.locks.items[use->lock].kind) ? 0 : use->wait_ns;
    if (sampled_ns > timed_ns + timed_ns / 4 + NOTABLE_NS)
        profile_note(profile,
                     "About %.2f s of waiting for locks began before tare was attached, and is in "
                     "no lock's figures. The paths where threads waited have it.",
                     (double)(sampled_ns - timed_ns) / SECOND);
}

void intercepts_switch(struct recorder *recorder) {
    if (recorder->settings.locks)
        locks_switch(recorder);
}

void intercepts_release(struct recorder *recorder, const struct watched_process *process) {
    if (recorder->settings.heap)
        heap_release(recorder, process->slot);
    if (recorder->settings.locks)
        locks_release(recorder, process->slot);
    STORE(resident_peaks(recorder->arena, &recorder->settings)->bytes[process->slot], 0);
}

void intercepts_reset(struct recorder *recorder) {
    recorder->profile.figures.count = 0;
    heap_free(&recorder->profile.heap);
    locks_free(&recorder->profile.locks);
    map_free(&recorder->intercepts->rows);
    if (recorder->settings.heap)
        heap_reset(recorder);
    if (recorder->settings.locks)
        locks_reset(recorder);
}
