// Access to memory that another thread or process may be using at the same time.
#ifndef TARE_BASE_ATOMICS_H
#define TARE_BASE_ATOMICS_H

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), (value), __ATOMIC_RELEASE)

// These return the value from before.
#define FETCH_ADD(place, amount) __atomic_fetch_add(&(place), (amount), __ATOMIC_SEQ_CST)
#define FETCH_OR(place, bits) __atomic_fetch_or(&(place), (bits), __ATOMIC_SEQ_CST)

// For a place that has one writer, and so needs no locked instruction.
#define SOLE_ADD(place, amount) STORE(place, (place) + (amount))

// Returns whether the place held `old`, and so was changed.
#define COMPARE_AND_SWAP(place, old, new) __sync_bool_compare_and_swap(&(place), (old), (new))

#endif
