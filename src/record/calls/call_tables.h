// The recorder's care of the tables in protocol/calls.h. Each of these needs the recorder's lock,
// and does nothing where no call is timed or traced.
#ifndef TARE_RECORD_CALLS_CALL_TABLES_H
#define TARE_RECORD_CALLS_CALL_TABLES_H

#include "record/recorder.h"

// Last among the settings, since its tables end the arena.
void calls_choose_settings(const struct record_options *options, struct arena_settings *settings);

// Before any process has the module's probes.
void calls_add_module(struct recorder *recorder, const struct planned *planned);

// Before the program runs. `image` is its number, from 1.
void calls_add_program(struct recorder *recorder, uint32_t pid, uint32_t image);

void calls_reset(struct recorder *recorder);

// Once it has been harvested, and before its slot is given to another.
void calls_end_thread(struct recorder *recorder, const struct watched_thread *thread);

// Before a process's nodes are given to another.
void calls_forget_process(struct recorder *recorder, uint32_t slot);

#endif
