// Not every kernel lists a process's children, so each process is asked for its parent.
#include "record/attach/descendants.h"

#include "base/map.h"
#include "process/task.h"

#include <dirent.h>
#include <string.h>

enum { FIELD_STATE = 3, FIELD_PARENT, FIELD_THREADS = 20, FIELD_BIRTH = 22 }; // see proc(5)

// False for a process that has ended.
static bool describe(pid_t pid, struct descendant *process) {
    char text[1024];
    read_proc(text, sizeof text, "/proc/%d/stat", pid);
    const char *fields[FIELD_BIRTH + 1], *at = strrchr(text, ')');
    for (int i = FIELD_STATE; i <= FIELD_BIRTH; i++) {
        if (!at || !(at = strchr(at, ' ')))
            return false;
        fields[i] = ++at;
    }
    *process = (struct descendant){pid, (pid_t)strtol(fields[FIELD_PARENT], NULL, 10),
                                   strtoull(fields[FIELD_BIRTH], NULL, 10), true};
    return !strchr("ZX", *fields[FIELD_STATE]) || strtol(fields[FIELD_THREADS], NULL, 10) > 1;
}

descendants_t descendants_start(const pid_t *roots, size_t count) {
    descendants_t known = {0};
    struct descendant process;
    for (size_t i = 0; i < count; i++)
        if (describe(roots[i], &process))
            VEC_PUSH(known, process);
    return known;
}

static descendants_t all_processes(void) {
    descendants_t all = {0};
    DIR *proc = opendir("/proc");
    for (const struct dirent *entry; proc && (entry = readdir(proc));) {
        struct descendant process;
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && describe(pid, &process))
            VEC_PUSH(all, process);
    }
    if (proc)
        closedir(proc);
    return all;
}

bool descendants_update(descendants_t *known, pid_t ignored) {
    descendants_t all = all_processes();
    struct map alive = {0}, members = {0};
    VEC_EACH (process, all)
        *map_at(&alive, (uint64_t)process->pid, process->birth) = 0;
    size_t kept = 0;
    VEC_EACH (process, *known) {
        if (map_get(&alive, (uint64_t)process->pid, process->birth) == NONE)
            continue;
        *map_at(&members, (uint64_t)process->pid, 0) = 0;
        process->is_new = false;
        known->items[kept++] = *process;
    }
    known->count = kept;
    for (size_t before = 0; before < known->count;) {
        before = known->count;
        VEC_EACH (process, all) {
            if (process->pid == ignored || map_get(&members, (uint64_t)process->pid, 0) != NONE ||
                map_get(&members, (uint64_t)process->parent, 0) == NONE)
                continue;
            *map_at(&members, (uint64_t)process->pid, 0) = 0;
            VEC_PUSH(*known, *process);
        }
    }
    map_free(&alive);
    map_free(&members);
    VEC_FREE(all);
    return known->count > kept;
}
