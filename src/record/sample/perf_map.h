// The names that a runtime gives its generated code, in /tmp/perf-PID.map. The file is untrusted.
#ifndef TARE_RECORD_SAMPLE_PERF_MAP_H
#define TARE_RECORD_SAMPLE_PERF_MAP_H

#include <stdint.h>

struct named_code {
    uint64_t start, size;
    char *name;
};

// Holds on to the process's own /tmp, since the file may come later, even at exit.
struct perf_map *perf_map_open(uint32_t pid, uint32_t tid);

// Reads what has been added since.
void perf_map_update(struct perf_map *map);

// The same for the last time. What has been read stays.
void perf_map_close(struct perf_map *map);

// The number of the latest entry that holds the address, or NONE.
uint32_t perf_map_find(const struct perf_map *map, uint64_t address);
const struct named_code *perf_map_entry(const struct perf_map *map, uint32_t number);

#endif
