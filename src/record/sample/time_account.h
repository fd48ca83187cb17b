// Turns looks at a thread into time for its nodes.
#ifndef TARE_RECORD_SAMPLE_TIME_ACCOUNT_H
#define TARE_RECORD_SAMPLE_TIME_ACCOUNT_H

#include "record/sample/position.h"

// Takes the first look. Returns the thread's CPU.
int account_open(const struct recorder *recorder, struct watched_thread *thread);

// Takes one sample, where one is due. Returns the thread's CPU if it is running, else -1.
int account_sample(const struct recorder *recorder, struct watched_thread *thread, uint64_t now);

// Settles all that is owed, up to `end`.
void account_settle(const struct recorder *recorder, struct watched_thread *thread, uint64_t end);

// Forgets the time so far.
void account_clear(struct time_account *account);

#endif
