// Moves instructions into the stubs, so that probes can stand among them.
//
// Wherever control still reaches a moved instruction in its old place, a gate is written: a jump to
// the copy. A window is the run of moved instructions and spare bytes that the gate covers. Calls
// stay where they are, so every return address is the original one.
#ifndef TARE_PLAN_WINDOWS_H
#define TARE_PLAN_WINDOWS_H

#include "code/code.h"

struct windows {
    struct code *code;
    uint8_t *spare; // a bit for each byte of code that nothing runs or reads
};

// A plain window costs one jump. Any other costs more, and may use bytes that a plain one needs.
enum effort { PLAIN_WINDOW, ANY_WINDOW };

struct windows windows_begin(struct code *code);

// Frees the bytes of an instruction that is moved and needs no gate.
void windows_release(struct windows *windows, const struct instruction *instruction);

// Writes a gate at exactly this instruction.
bool windows_open_at(struct windows *windows, const struct chunk *chunk,
                     struct instruction *instruction, enum effort effort);

// Moves this instruction, with a gate wherever that suits.
bool windows_cover(struct windows *windows, const struct chunk *chunk,
                   struct instruction *instruction, enum effort effort);

// Lets a direct jump be sent anywhere.
bool windows_lengthen(struct windows *windows, const struct chunk *chunk, struct instruction *jump,
                      enum effort effort);

// The same for every jump of the chunk to this instruction.
bool windows_lengthen_jumps_to(struct windows *windows, const struct chunk *chunk,
                               const struct instruction *target, enum effort effort);

#endif
