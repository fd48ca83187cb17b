// Brings the runtime into a running process, which needs no access to its file.
#ifndef TARE_RECORD_ATTACH_LOADING_H
#define TARE_RECORD_ATTACH_LOADING_H

#include "record/attach/target.h"

// DONE only if it was there already, since the target must be opened anew to know it.
// One thread is borrowed to call dlopen, while the others run. Only as a `last_resort` is that one
// on a stack of unknown size.
enum attempt load_runtime(struct target *target, bool last_resort, struct error *error);

#endif
