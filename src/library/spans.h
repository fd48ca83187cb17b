// Scopes, phases and pauses, which share each thread's stack of frames.
#ifndef TARE_LIBRARY_SPANS_H
#define TARE_LIBRARY_SPANS_H

#include "library/thread_meters.h"

void spans_end_all(struct thread_meters *meters);

// In a forked child: begins again a span that the parent had open, under the same token.
void span_resume(struct thread_meters *meters, tare_id name, tare_span token);

// In a forked child: the parent's phases up to this number cannot be named as parents.
void spans_forked(struct meter_arena *arena, uint32_t runs_begun);

#endif
