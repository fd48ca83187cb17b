// Gives a thread's time to positions. All of it passes through charge().
#ifndef TARE_RECORD_SAMPLE_CHARGES_H
#define TARE_RECORD_SAMPLE_CHARGES_H

#include "record/recorder.h"

struct charge *charge_for(struct time_account *account, struct position position);

// What a node of the arena has been given, or NULL.
const struct charge *charge_of_node(const struct watched_thread *thread, uint32_t node);

// `ns` in one state, which ended at about `end_ns`.
void charge(const struct recorder *recorder, struct watched_thread *thread,
            struct position position, enum os_state state, uint64_t end_ns, uint64_t ns);

// How much of the user time that the kernel has reported between two checks was spent on being
// woken. It is an estimate, and may be negative.
int64_t waking_in_user_time(const struct tick_check *before, const struct tick_check *now);

// Divides the running that is owed among the hits, and the queueing with it. Unless it is the
// `last` time, this waits until the kernel's coarse totals have enough to say.
void charge_hits(const struct recorder *recorder, struct watched_thread *thread, bool last);

#endif
