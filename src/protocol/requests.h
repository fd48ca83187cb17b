// What the runtime asks of the recorder, through slots in the arena.
#ifndef TARE_PROTOCOL_REQUESTS_H
#define TARE_PROTOCOL_REQUESTS_H

#include <stdint.h>

enum { ARENA_REQUESTS = 32, REQUEST_SIZE = 1 << 17 };

enum request_kind {
    REQUEST_PROCESS, // Answer: the image's number
    REQUEST_MODULE,  // data: a path; address: inside it. Answer: its first function's number; data:
                     // its plan's start
    REQUEST_READ,    // number: a first function, and an offset. Data: more of that plan
    REQUEST_FAILED,  // number: a first function. Data: why its plan was not applied
    REQUEST_EXEC,    // data: a path; number: its folder. Answer: whether the runtime can follow
    REQUEST_NESTED,  // data: the path of a program that another recording is about to run
    REQUEST_METERS,  // Answer: where a fresh meter region lies in the arena's file
    REQUEST_EVENT,   // number: an event of tare.h
};

enum request_stage { REQUEST_FREE, REQUEST_CLAIMED, REQUEST_SENT, REQUEST_ANSWERED };

struct request_slot {
    uint32_t stage, kind;
    uint32_t process, pid;
    uint32_t number, offset;
    uint64_t address;
    uint64_t answer; // 0 refuses
};

// Follows the header in a process's copy of a plan. By it the recorder knows a block of stubs.
struct block_label {
    uint64_t block, module; // their addresses
    uint32_t first_function;
    uint32_t image; // the program that installed it
};

// The latest labels of all processes, which outlast them.
enum { LOGGED_BLOCKS = 1 << 12 };
struct block_log {
    uint32_t count;
    struct block_label labels[LOGGED_BLOCKS];
};

#endif
