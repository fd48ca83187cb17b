#include "record/attach/open_calls.h"

#include "record/catalogue.h"

#include <link.h>
#include <string.h>

enum { MOST_MODULES = 1 << 14 }; // the list may change while it is read

// A read that crosses into a missing page still gives what came before it.
static void read_name(pid_t pid, const struct link_map *map, char name[PATH_SIZE]) {
    memset(name, 0, PATH_SIZE);
    tracee_read(pid, (uintptr_t)map->l_name, name, PATH_SIZE - 1);
}

static const char *refusal_of(const struct recorder *recorder, const char *path) {
    const struct planned *planned;
    for (size_t i = 0; (planned = catalogue_at(recorder, i)); i++)
        if (strcmp(planned->path, path) == 0)
            return plan_text(planned->plan, planned->plan->refusal);
    return NULL;
}

bool open_calls_plan(struct open_calls *calls, struct recorder *recorder,
                     const struct target *target, struct error *error) {
    const char *refusal = NULL;
    *calls = (struct open_calls){.loader = target_symbol(target->loader, "_r_debug")};
    struct r_debug list = {0};
    tracee_read(target->tid, calls->loader, &list, sizeof list);
    struct link_map map = {.l_next = list.r_map};
    for (int i = 0;
         i < MOST_MODULES && tracee_read(target->tid, (uintptr_t)map.l_next, &map, sizeof map);
         i++) {
        char name[PATH_SIZE];
        read_name(target->tid, &map, name);
        const struct mapping *mapping = mapping_at(&target->mappings, (uintptr_t)map.l_ld);
        if ((i && !*name) || !mapping || strstr(mapping->path, RUNTIME_NAME))
            continue;
        uint32_t first = catalogue_load(recorder, (uint32_t)target->pid, name, (uintptr_t)map.l_ld);
        recorder_lock(recorder);
        const struct plan *plan = first ? catalogue_module(recorder, first)->plan : NULL;
        if (!i && !plan)
            refusal = refusal_of(recorder, mapping->path);
        recorder_unlock(recorder);
        if (plan)
            VEC_PUSH(calls->plans, (struct placed_plan){plan, map.l_addr + plan->base, first});
    }
    return !refusal ||
           fail(error, "process %d cannot have probes: %s; try --no-probes", target->pid, refusal);
}

void open_calls_free(struct open_calls *calls) {
    VEC_FREE(calls->plans);
    VEC_FREE(calls->frames);
    map_free(&calls->word_at);
}

// 0 where no function with a frame lies.
static uint32_t search(const struct open_calls *calls, uint64_t pc) {
    VEC_EACH (placed, calls->plans) {
        const struct plan_function *function = PLAN_TABLE(placed->plan, functions);
        uint64_t address = pc - placed->address;
        for (uint32_t i = 0;
             address < placed->plan->module_size && i < placed->plan->functions.count;
             i++, function++)
            if (address - function->span.address < function->span.size && !function->skipped &&
                !(function->flags & PLAN_FRAMELESS))
                return (placed->first + i) | (function->flags & PLAN_LEAF ? PROBE_LEAF : 0U);
    }
    return 0;
}

void open_calls_find(struct open_calls *calls, struct target *target,
                     const struct stopped_thread *thread) {
    stack_frames_t frames = target_unwind(target, thread);
    calls->frames.count = 0;
    for (size_t i = frames.count; i--;) {
        const struct stack_frame *frame = &frames.items[i];
        uint32_t *word = map_at(&calls->word_at, frame->address, 0);
        if (*word == NONE)
            *word = search(calls, frame->address);
        if (*word && frame->slot && calls->frames.count < MOST_OPEN_FRAMES &&
            (!(*word & PROBE_LEAF) || i == 0))
            VEC_PUSH(calls->frames, (struct open_frame){(int64_t)frame->slot, *word});
    }
    VEC_FREE(frames);
}
