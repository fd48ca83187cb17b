// What the runtime asks of the recorder, through slots in the arena.
#ifndef TARE_PROTOCOL_REQUESTS_H
#define TARE_PROTOCOL_REQUESTS_H

#include <stdint.h>

enum { ARENA_REQUESTS = 32, REQUEST_SIZE = 1 << 17 };

enum request_kind {
    REQUEST_PROCESS, // as the next, from a process that has just begun. Answer: the image's number
    REQUEST_MODULES, // number: how many; offset: see local_offset. Data: queries, then offers
    REQUEST_READ,    // number: a first function, and an offset. Data: that part of its plan
    REQUEST_FAILED,  // number: a first function. Data: why its plan was not applied
    REQUEST_EXEC,    // data: a path; number: its folder. Answer: whether the runtime can follow
    REQUEST_NESTED,  // data: the path of a program that another recording is about to run
    REQUEST_METERS,  // Answer: where a fresh meter region lies in the arena's file
    REQUEST_TRACE,   // number: a thread that the program is about to trace, or 0 once it has
    REQUEST_EVENT,   // number: an event of tare.h
};

enum request_stage { REQUEST_FREE, REQUEST_CLAIMED, REQUEST_SENT, REQUEST_ANSWERED };

struct request_slot {
    uint32_t stage, kind;
    uint32_t process, pid;
    uint32_t number, offset;
    uint64_t answer; // 0 refuses
};

// Executables that the runtime is known to be able to follow into, by a hash of their identity.
enum { KNOWN_PROGRAMS = 64 };
struct known_programs {
    uint64_t keys[KNOWN_PROGRAMS];
};

// Follows a plan's header, and says what its stubs have been fixed up for. In a process, the
// recorder knows a block of stubs by it.
struct block_label {
    uint64_t block, module; // their addresses
    uint32_t first_function;
    uint32_t local_offset; // of the runtime's part of thread storage
    uint32_t image;        // the program that installed it
};

// The latest labels of all processes, which outlast them.
enum { LOGGED_BLOCKS = 1 << 12 };
struct block_log {
    uint32_t count;
    struct block_label labels[LOGGED_BLOCKS];
};

#endif
