// Makes a recorder with all its parts, and its arena.
#ifndef TARE_RECORD_SETUP_H
#define TARE_RECORD_SETUP_H

#include "record/arena_memory.h"

// Where there is no room for the arena, it is NULL and `error` says why. Otherwise the caller
// forks, and the child calls recorder_main. `program` is the path of the first one.
struct recorder *recorder_create(const struct record_options *options, const char *program,
                                 const char *command, struct error *error);
void recorder_destroy(struct recorder *recorder);

_Noreturn void recorder_main(struct recorder *recorder, int command_socket);

#endif
