// Gives a running process the recording's arena, whatever its user, its root and its /proc.
//
// The first process makes the file itself, which every security policy lets it map. Each later one
// makes a socket, and is sent that file.
#ifndef TARE_RECORD_ATTACH_ARENA_SHARING_H
#define TARE_RECORD_ATTACH_ARENA_SHARING_H

#include "protocol/attach_commands.h"
#include "record/recorder.h"

// Before COMMAND_OPEN.
void arena_offer(const struct recorder *recorder, struct command_header *header);

// After it. For the first process, this starts the thread that answers requests.
bool arena_share(struct recorder *recorder, struct command_header *header, struct error *error);

#endif
