#ifndef TARE_RECORD_ATTACH_PLANNING_H
#define TARE_RECORD_ATTACH_PLANNING_H

#include "record/attach/target.h"
#include "record/recorder.h"

// The address of the loader's list of modules, its r_debug; or 0.
uint64_t target_module_list(const struct target *target);

// Plans for every module while the process still runs.
void plan_for_target(struct recorder *recorder, const struct target *target);

#endif
