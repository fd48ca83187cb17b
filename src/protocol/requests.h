// What the runtime asks of the recorder, through slots in the arena.
#ifndef TARE_PROTOCOL_REQUESTS_H
#define TARE_PROTOCOL_REQUESTS_H

#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

enum { ARENA_REQUESTS = 32, REQUEST_SIZE = 1 << 17 };

enum request_kind {
    REQUEST_PROCESS, // as the next, from a process that has just begun. Its image is set after
    REQUEST_MODULES, // number: how many; offset: see local_offset. Data: queries, then offers
    REQUEST_READ,    // number: a first function, and an offset. Data: that part of its plan
    REQUEST_FAILED,  // number: a first function. Data: why its plan was not applied
    REQUEST_EXEC,    // data: a path; number: its folder. Answer: whether the runtime can follow
    REQUEST_NESTED,  // data: the path of a program that another recording is about to run
    REQUEST_METERS,  // Answer: where a fresh meter region lies in the arena's file
    REQUEST_TRACE,   // number: a thread that the program is about to trace, or 0 once it has
    REQUEST_LOOK,    // at the threads that have begun
    REQUEST_EVENT,   // number: an event of tare.h
};

enum request_stage { REQUEST_FREE, REQUEST_CLAIMED, REQUEST_SENT, REQUEST_ANSWERED };

struct request_slot {
    uint32_t stage, kind;
    uint32_t process, pid;
    uint32_t number, offset;
    uint64_t answer; // 0 refuses
};

// A build runs the same few programs again and again. Before an exec of one that the recorder has
// already said can be followed, a process asks nothing, and only leaves its pid to be waited for.
enum { KNOWN_PROGRAMS = 64, MOST_STARTING = 16 };
struct known_programs {
    uint64_t keys[KNOWN_PROGRAMS]; // each at its remainder
    uint32_t starting[MOST_STARTING];
};

// It changes with the file's contents, mode or capabilities.
static inline uint64_t program_key(const struct stat *file) {
    const uint64_t parts[] = {file->st_dev, file->st_ino, (uint64_t)file->st_size,
                              (uint64_t)file->st_ctim.tv_sec, (uint64_t)file->st_ctim.tv_nsec};
    uint64_t key = 0;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        key = (key ^ parts[i]) * 0x9e3779b97f4a7c15;
        key ^= key >> 32;
    }
    return key;
}

// Follows a plan's header, and says what its stubs have been fixed up for. In a process, the
// recorder knows a block of stubs by it.
struct block_label {
    uint64_t block, module; // their addresses
    uint32_t first_function;
    uint32_t local_offset; // of the runtime's part of thread storage
    uint32_t image;        // in the log, the program that installed it
};

// The latest labels of all processes, which outlast them.
enum { LOGGED_BLOCKS = 1 << 12 };
struct block_log {
    uint32_t count;
    struct block_label labels[LOGGED_BLOCKS];
};

#endif
