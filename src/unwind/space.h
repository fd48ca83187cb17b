// What code lies at each address of one process.
#ifndef TARE_UNWIND_SPACE_H
#define TARE_UNWIND_SPACE_H

#include "unwind/rules.h"

enum code_kind {
    CODE_FILE,      // or a stub's copy of an instruction from one
    CODE_GENERATED, // in no ELF file
    CODE_PROBE,     // in a stub; its place is that of the instruction that it stands for
    CODE_RUNTIME,   // tare's own
};

// An instruction, in terms that outlast the process.
struct code_place {
    struct code_file *file; // NULL for generated code, and where there is no place
    uint64_t address;       // in the file's image, or else in the process
    uint32_t function;      // where its unwind table begins, or NONE
};

struct code_site {
    enum code_kind kind;
    struct code_place place;
    uint64_t address; // in the process; for a stub, that of the instruction that it stands for
    uint32_t lowered; // how far a stub has moved the stack pointer down
    const struct unwind_rule *rule;
    bool keeps_frame_pointer; // generated code, so far as could be seen at a call here
    bool target_sought;
    struct code_place last_callee; // that a stack has shown for a call here
    struct code_place target;      // see space_call_target
};

// The plan whose block of stubs begins at `start`, and where its module lies; or NULL.
typedef const struct plan *block_finder(void *context, uint32_t tid, uint64_t start,
                                        uint64_t *module);

// Fill in the first three, of which only `files` is needed, and leave the rest zeroed.
struct address_space {
    struct code_files *files;
    block_finder *find_block;
    void *context;

    bool frozen; // the process has ended or runs another program, so /proc says nothing of use
    bool stale;  // it has mapped new code
    uint64_t stack_start;
    uint64_t read_ns, read_cost_ns, read_hash;
    VEC(struct region) regions;
    VEC(struct code_site *) sites;
    struct map site_at;
};

// Reads the mappings again if they may have changed before `at_ns`. `address` is known to be code.
// This frees the sites that were found before.
void space_update(struct address_space *space, uint32_t tid, uint64_t at_ns, uint64_t address);

// NULL where there is no code.
struct code_site *space_site(struct address_space *space, uint32_t tid, uint64_t address);

// The program's own bytes, as they were before any probe.
bool space_read_code(struct address_space *space, uint32_t tid, uint64_t address, uint8_t *bytes,
                     uint32_t size);

// For the last byte of a call: the function that it names, directly or through the GOT. That is
// not on the stack if it has left by a tail call. Its file is NULL for a call through a pointer.
struct code_place space_call_target(struct address_space *space, uint32_t tid,
                                    struct code_site *site);

// Where the first thread's stack began, or 0.
uint64_t space_stack_start(struct address_space *space, uint32_t tid);

void space_free(struct address_space *space);

#endif
