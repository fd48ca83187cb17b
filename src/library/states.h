// Each thread's one current state, and the stack of those it has pushed.
#ifndef TARE_LIBRARY_STATES_H
#define TARE_LIBRARY_STATES_H

#include "library/thread_meters.h"

// This thread's cell for a state; 0 is no state.
uint32_t state_cell(struct thread_meters *meters, tare_id name);

// Charges the state being left.
void state_switch(struct thread_meters *meters, uint32_t state);

// Leaves the meters as the next thread to take them expects.
void states_end(struct thread_meters *meters);

#endif
