// The call paths that stacks have shown, in terms that outlast their processes. As in the probes'
// trees, a function stands once on a path, so memory follows the program and not the samples.
#ifndef TARE_RECORD_SAMPLE_PATHS_H
#define TARE_RECORD_SAMPLE_PATHS_H

#include "record/sample/perf_map.h"
#include "unwind/unwinder.h"

// An instruction. Point 0 is none.
struct point {
    uint32_t file;       // NONE for generated code
    uint32_t map, entry; // of generated code: its process's map, and the entry then, or NONE
    uint64_t address;
    uint32_t function; // the point where its function begins; itself if that is not known
    uint32_t target;   // of a direct call: the point of the function that it names
    uint32_t stamp;    // of the last stack that had this function
    bool in_c_runtime;
};

// Path 0 is unknown, and ROOT_PATH has no frames.
struct path {
    uint32_t parent;
    uint32_t function;
    uint32_t caller; // the function that made the call, if any; recursion may leave it off the path
    uint32_t call;
    bool callers_unknown;
};

enum { ROOT_PATH = 1 };

struct paths {
    struct code_files files;
    VEC(struct point) points;
    VEC(struct path) all;
    VEC(struct generated_code {
        struct perf_map *map;
        uint32_t program;
    })
    maps;
    struct map point_of, path_of;
    size_t most;
    bool full_recursion;
    uint32_t stamp;
};

void paths_init(struct paths *paths, size_t most, bool full_recursion);

uint32_t point_in_file(struct paths *paths, struct code_place place, bool in_c_runtime);
uint32_t point_generated(struct paths *paths, uint32_t map, uint64_t address);

// `points` has one for each frame, outermost first.
uint32_t path_of(struct paths *paths, const uint32_t *points, size_t count, bool cut);

#endif
