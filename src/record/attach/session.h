// Records running processes, through a recorder that it starts. Whichever of the two dies, the
// other takes the probes out.
#ifndef TARE_RECORD_ATTACH_SESSION_H
#define TARE_RECORD_ATTACH_SESSION_H

#include "record/launch/launch.h"

// Returns once every process is free of probes: after the duration, or at a signal. Unless it
// returns false, `report` has been called.
bool attach(const struct record_options *options, void (*report)(const struct outcome *),
            struct error *error);

#endif
