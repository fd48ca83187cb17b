// A limit on the size of files (ulimit -f) also holds for a file in memory, however sparse. The
// arena is then a System V segment, and its file holds only this.
#ifndef TARE_PROTOCOL_ARENA_SEGMENT_H
#define TARE_PROTOCOL_ARENA_SEGMENT_H

#include <stdint.h>

struct arena_segment {
    int64_t id;
    uint64_t size; // in another IPC namespace the id could be another segment's
};

#endif
