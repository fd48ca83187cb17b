// Makes the arena's pages before a fast-growing tree reaches them, as huge ones if it can. The
// program then has few faults, and the rest of the work is done on another CPU.
#ifndef TARE_RECORD_ARENA_PAGES_H
#define TARE_RECORD_ARENA_PAGES_H

#include "record/recorder.h"

// Starts a thread for it, once the trees are large.
void arena_pages_prepare(struct recorder *recorder);

#endif
