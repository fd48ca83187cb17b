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

bool open_calls_plan(struct open_calls *calls, struct recorder *recorder,
                     const struct target *target, struct error *error) {
    *calls = (struct open_calls){.loader = target_symbol(target->loader, "_r_debug")};
    struct r_debug list = {0};
    tracee_read(target->pid, calls->loader, &list, sizeof list);
    struct link_map map = {.l_next = list.r_map};
    for (int i = 0;
         i < MOST_MODULES && tracee_read(target->pid, (uintptr_t)map.l_next, &map, sizeof map);
         i++) {
        char name[PATH_SIZE];
        read_name(target->pid, &map, name);
        const struct mapping *mapping = mapping_at(&target->mappings, (uintptr_t)map.l_ld);
        if ((i && !*name) || !mapping || strstr(mapping->path, RUNTIME_NAME))
            continue;
        uint32_t first = catalogue_load(recorder, (uint32_t)target->pid, name, (uintptr_t)map.l_ld);
        const struct plan *plan = first ? catalogue_module(recorder, first)->plan : NULL;
        if (plan)
            VEC_PUSH(calls->plans, (struct placed_plan){plan, map.l_addr + plan->base, first});
    }
    const struct plan *program = catalogue_count(recorder) ? catalogue_at(recorder, 0)->plan : NULL;
    return !program || !program->refusal ||
           fail(error, "process %d cannot have probes: %s; try --no-probes", target->pid,
                plan_text(program, program->refusal));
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
    target_frames_t frames = target_unwind(target, thread);
    calls->frames.count = 0;
    for (size_t i = frames.count; i--;) {
        const struct target_frame *frame = &frames.items[i];
        uint32_t *word = map_at(&calls->word_at, frame->pc, 0);
        if (*word == NONE)
            *word = search(calls, frame->pc);
        if (*word && frame->sp && (!(*word & PROBE_LEAF) || i == 0))
            VEC_PUSH(calls->frames, (struct open_frame){(int64_t)frame->sp, *word});
    }
    VEC_FREE(frames);
}
