// Turns a thread's registers and stack into its position.
#ifndef TARE_RECORD_SAMPLE_STACKS_H
#define TARE_RECORD_SAMPLE_STACKS_H

#include "record/harvest/symbol_loading.h"
#include "record/recorder.h"
#include "record/sample/paths.h"

struct stacks {
    struct recorder *recorder;
    struct paths paths;
    stack_frames_t frames;
    VEC(uint32_t) points;
    VEC(struct file_use {
        bool in_c_runtime;
        uint32_t hits;
        struct symbol_loading *loading; // or NULL
        image_addresses_t unread;       // functions that the loading has not been told of
    })
    files;
    size_t listed_points; // that have been put on those lists
    struct map helpers;   // a function's point, to whether it only helps another make a system call
};

// What unwinding keeps of one process.
struct process_code {
    struct address_space space;
    uint32_t map; // among the paths' maps, plus one
    uint64_t map_read_ns;
};

// Whether a module is one of those whose callers say more than its insides.
bool is_c_runtime(struct recorder *recorder, const char *path);

void stacks_init(struct stacks *stacks, struct recorder *recorder);
struct file_use *stacks_file(struct stacks *stacks, const struct code_file *file);

// Node 0 if the address is in no code. `in_kernel` is for a thread that is not in user code.
struct position stacks_position(struct stacks *stacks, struct watched_process *process,
                                struct process_code *code, struct stack_sample *sample,
                                bool in_kernel);

// Has the debug information of newly seen functions read, on other threads.
void stacks_read_ahead(struct stacks *stacks);

// A position that stands for all code of one kind.
struct position stacks_named(struct stacks *stacks, const char *name);

void stacks_forget(struct stacks *stacks, struct process_code *code);

#endif
