// Where a thread is, by its probes' own account. They keep that only under `settings.positions`.
#ifndef TARE_RECORD_SAMPLE_POSITION_H
#define TARE_RECORD_SAMPLE_POSITION_H

#include "record/recorder.h"

struct position thread_position(const struct recorder *recorder,
                                const struct watched_thread *thread);

#endif
