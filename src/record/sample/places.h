// Turns an address in a process into a spot in a file, which keeps its meaning after the process.
#ifndef TARE_RECORD_SAMPLE_PLACES_H
#define TARE_RECORD_SAMPLE_PLACES_H

#include "elf/image.h"
#include "process/mappings.h"
#include "record/recorder.h"
#include "record/sample/reading.h"
#include "record/sample/sample.h"

#include <sys/stat.h>

struct code_file {
    char *path;     // a word in brackets for code that has no file
    int descriptor; // or -1
    struct stat status;
    bool is_runtime;    // the C runtime, where the caller says more than the function
    struct image image; // of such a file
    struct reading *reading;
};

struct spot {
    uint32_t file, offset;
    uint32_t caller; // a spot, within the C runtime
};

// Spots have numbers. These two stand for no spot: nothing is known, or it is in a probe.
enum { SPOT_UNKNOWN, SPOT_PROBE, FIRST_SPOT };

struct places {
    VEC(struct code_file) files;
    VEC(struct spot) spots; // from FIRST_SPOT on
    struct map file_of, spot_of;
};

// What one process has mapped. A zeroed layout is read when it is first needed.
struct layout {
    mappings_t mappings;
    struct region *regions; // what is known of each mapping
    uint64_t good_until_ns;
    bool is_past; // the process has run another program since
};

// `tid` is any live thread of the process. A stub's copy of an instruction is that instruction.
uint32_t spot_at(struct recorder *recorder, struct places *places, struct layout *layout,
                 uint32_t tid, const struct sample *moment);

// The spot that stands for all code of one kind.
uint32_t spot_named(struct places *places, const char *name);

void layout_free(struct layout *layout);

#endif
