// Earlier names of what unprobed.h and sampler.h declare.
#ifndef TARE_RECORD_SAMPLE_INSTRUCTIONS_H
#define TARE_RECORD_SAMPLE_INSTRUCTIONS_H

#include "record/sample/events.h"
#include "record/sample/sampler.h"
#include "record/unprobed.h"

#define SUBJECT_NONE FOLLOW_NOT
#define SUBJECT_ATTACHED FOLLOW_ATTACHED
#define SUBJECT_UNPROBED FOLLOW_STARTED
#define SUBJECT_EXEC FOLLOW_AFTER_EXEC
#define instructions_stand_in unprobed_are_wanted
#define instructions_have_events events_allowed
#define instructions_follow unprobed_follow
#define instructions_control unprobed_control
#define instructions_update unprobed_update
#define instructions_harvest unprobed_harvest
#define instructions_release sampler_release

#endif
