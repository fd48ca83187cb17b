#include "record/sample/paths.h"

void paths_init(struct paths *paths, size_t most, bool full_recursion) {
    *paths = (struct paths){.most = most, .full_recursion = full_recursion};
    VEC_PUSH(paths->points, (struct point){0});
    while (paths->all.count <= ROOT_PATH)
        VEC_PUSH(paths->all, (struct path){0});
}

static uint32_t number_of(struct paths *paths, struct point point, uint64_t function) {
    uint64_t owner = point.file != NONE ? point.file : (point.map + 1ULL) << 32 | point.entry;
    uint32_t number = map_get(&paths->point_of, owner, point.address);
    if (number != NONE)
        return number;
    struct point start = point;
    start.address = function;
    point.function = function == point.address ? (uint32_t)paths->points.count
                                               : number_of(paths, start, function);
    number = (uint32_t)VEC_PUSH(paths->points, point);
    return *map_at(&paths->point_of, owner, point.address) = number;
}

uint32_t point_in_file(struct paths *paths, struct code_place place, bool in_c_runtime) {
    return number_of(paths,
                     (struct point){.file = place.file->number,
                                    .address = place.address,
                                    .in_c_runtime = in_c_runtime},
                     place.function == NONE ? place.address : place.function);
}

// Generated code has no lines, so one point serves for all of a function that has a name.
uint32_t point_generated(struct paths *paths, uint32_t map, uint64_t address) {
    const struct perf_map *names = paths->maps.items[map].map;
    uint32_t entry = perf_map_find(names, address);
    if (entry != NONE)
        address = perf_map_entry(names, entry)->start;
    return number_of(paths,
                     (struct point){.file = NONE, .map = map, .entry = entry, .address = address},
                     address);
}

// 0 once there is no room.
static uint32_t extend(struct paths *paths, struct path path) {
    uint64_t first = (uint64_t)path.parent << 32 | path.function,
             second = (uint64_t)path.caller << 33 | (uint64_t)path.call << 1 | path.callers_unknown;
    uint32_t number = map_get(&paths->path_of, first, second);
    if (number != NONE)
        return number;
    if (paths->all.count >= paths->most && path.parent != ROOT_PATH)
        return 0;
    return *map_at(&paths->path_of, first, second) = (uint32_t)VEC_PUSH(paths->all, path);
}

uint32_t path_of(struct paths *paths, const uint32_t *points, size_t count, bool cut) {
    struct path next = {.parent = ROOT_PATH, .callers_unknown = cut};
    paths->stamp++;
    for (size_t i = 0; i < count && next.parent; i++) {
        next.function = paths->points.items[points[i]].function;
        struct point *function = &paths->points.items[next.function];
        if (function->stamp != paths->stamp || paths->full_recursion || i + 1 == count)
            next.parent = extend(paths, next);
        function->stamp = paths->stamp;
        next = (struct path){.parent = next.parent, .caller = next.function, .call = points[i]};
    }
    return next.parent ? next.parent : path_of(paths, &points[count - 1], 1, true);
}
