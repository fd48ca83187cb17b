// One thread for each CPU in use. It takes that CPU from the program for a moment, and so sees
// every store that the program has made; from another CPU it would see them late.
#ifndef TARE_RECORD_SAMPLE_SAMPLER_H
#define TARE_RECORD_SAMPLE_SAMPLER_H

#include "record/recorder.h"

// Gives a thread to a CPU's sampler, and starts or wakes that.
void sampler_adopt(struct recorder *recorder, struct watched_thread *thread, int cpu);

// Starts a thread of the recorder.
void start_thread(void *(*body)(void *), void *argument);

// For a thread whose looks must not wait until the program gives up its CPU.
void wake_promptly(void);

#endif
