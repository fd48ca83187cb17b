// What the recorder has decided before the program starts. Each side keeps a copy.
#ifndef TARE_PROTOCOL_SETTINGS_H
#define TARE_PROTOCOL_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

enum { PATH_SIZE = 4096 };

struct arena_settings {
    uint64_t
        layout; // the size of this arena and a plan, in case tare is upgraded during a recording
    uint32_t max_nodes;
    bool ticks, full_recursion, timed, boot, until_listen, until_notice;
    bool heap, locks;
    bool call_details, arguments, tracing; // see protocol/calls.h
    uint64_t ns_per_tick;                  // times 2^32; set where `timed`
    uint64_t read_cost;                    // the ticks that 256 of the stubs' clock reads take
    bool positions;          // probes also keep each thread's position, for the sampler
    bool traced;             // the sampler uses ptrace, and must be asked to give way
    bool admits_recorder;    // Yama lets it look only at a process that says so
    uint64_t extension_size; // see arena_extension
    char runtime_path[PATH_SIZE];
};

#endif
