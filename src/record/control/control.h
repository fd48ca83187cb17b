// Starts, stops and resets a recording, for the program itself or for a client of its socket.
// The last three need the recorder's lock.
#ifndef TARE_RECORD_CONTROL_CONTROL_H
#define TARE_RECORD_CONTROL_CONTROL_H

#include "meters/arena.h"
#include "record/recorder.h"

// The socket by which the recording is known under this pid, or -1.
int control_listen(uint32_t pid);

// Answers one client.
void control_serve(struct recorder *recorder, int listener);

// The meters of `origin`, if there is one, have obeyed already. Returns whether recording was on.
bool control_apply(struct recorder *recorder, enum meter_event event,
                   const struct watched_process *origin);

// Before the last save of a program that runs on, so that all its figures end together.
void control_freeze(struct recorder *recorder);

// The program has said that it is ready. Where start-up is being recorded, that is the end.
void control_ready(struct recorder *recorder, uint32_t pid);

#endif
