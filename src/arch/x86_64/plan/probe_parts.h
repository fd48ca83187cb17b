// What the probes at entries and at exits are both made of.
//
// r11 points into the shadow and r10 refers to a node. At a function's entry and exit nothing below
// the stack pointer is in use, so registers are kept there, within the red zone.
//
// A signal can arrive between any two instructions. Its handler fills only deeper slots.
#ifndef TARE_PLAN_PROBE_PARTS_H
#define TARE_PLAN_PROBE_PARTS_H

#include "code/machine.h"
#include "plan/probes.h"

void move_live(const struct probe *probe, enum memory_opcode direction);

void point_at_slot(struct assembler *out, enum reg pointer, enum reg stack_address);

// After an entry, r10 and r11 are as the fast path would have them once it has counted the call.
void call_runtime(const struct probe *probe, uint32_t kind);

// The same for an entry that has searched a row, or has put NO_ROW in the row's register.
void call_runtime_with_row(const struct probe *probe, uint32_t kind);

enum section_name begin_aside(const struct probe *probe, enum section_name section,
                              struct place label);

void write_slow_path(const struct probe *probe, struct place slow, uint32_t kind,
                     struct place back);

void point_at_node(struct assembler *out, enum reg pointer, struct memory reference);

// Of the function that is jumping. The two registers may be the same.
void point_at_tail_row(struct assembler *out, enum reg slot, enum reg row, bool only_jumps);

void say_inside(const struct probe *probe, enum inside inside);

// Makes r10 the running node of the thread at r11.
void move_position(const struct probe *probe);

#endif
