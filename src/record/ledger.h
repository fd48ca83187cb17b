// Turns looks at a thread into time for its nodes.
#ifndef TARE_RECORD_LEDGER_H
#define TARE_RECORD_LEDGER_H

#include "record/recorder.h"

// Where the thread's frames say that it is.
struct position thread_position(const struct recorder *recorder,
                                const struct watched_thread *thread);

// Takes the first look. Returns the thread's CPU.
int ledger_open(const struct recorder *recorder, struct watched_thread *thread);

// Takes one sample, where one is due. Returns the thread's CPU if it is running, else -1.
int ledger_sample(const struct recorder *recorder, struct watched_thread *thread, uint64_t now);

// Settles all that is owed, up to `end`.
void ledger_settle(const struct recorder *recorder, struct watched_thread *thread, uint64_t end);

// Forgets the time so far.
void ledger_clear(struct ledger *ledger);

#endif
