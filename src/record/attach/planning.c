#include "record/attach/planning.h"

#include "record/modules/loading.h"

#include <link.h>
#include <string.h>

enum { MOST_MODULES = 1 << 14 }; // the list may change while it is read

// A read that crosses into a missing page still gives what came before it.
static void read_name(pid_t pid, const struct link_map *map, char name[PATH_SIZE]) {
    memset(name, 0, PATH_SIZE);
    tracee_read(pid, (uintptr_t)map->l_name, name, PATH_SIZE - 1);
}

uint64_t target_module_list(const struct target *target) {
    return target_symbol(target->loader, "_r_debug");
}

void plan_for_target(struct recorder *recorder, const struct target *target) {
    struct r_debug list = {0};
    tracee_read(target->tid, target_module_list(target), &list, sizeof list);
    struct link_map map = {.l_next = list.r_map};
    for (int i = 0;
         i < MOST_MODULES && tracee_read(target->tid, (uintptr_t)map.l_next, &map, sizeof map);
         i++) {
        char name[PATH_SIZE];
        read_name(target->tid, &map, name);
        const struct mapping *mapping = mapping_at(&target->mappings, (uintptr_t)map.l_ld);
        if ((i && !*name) || !mapping || strstr(mapping->path, RUNTIME_NAME))
            continue;
        catalogue_load(recorder, (uint32_t)target->pid, name, (uintptr_t)map.l_ld);
    }
}
