// Each thread's one current state, and the stack of those it has pushed.
#ifndef TARE_LIBRARY_STATES_H
#define TARE_LIBRARY_STATES_H

#include "library/thread_meters.h"

// This thread's cell for a state; 0 is no state.
uint32_t state_cell(struct thread_meters *lane, tare_id name);

// Charges the state being left.
void state_switch(struct thread_meters *lane, uint32_t state);

// Leaves the lane as a new thread expects it.
void states_end(struct thread_meters *lane);

#endif
