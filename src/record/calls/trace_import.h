// Moves a thread's traced calls into the profile: those in its ring, and those still running.
#ifndef TARE_RECORD_CALLS_TRACE_IMPORT_H
#define TARE_RECORD_CALLS_TRACE_IMPORT_H

#include "record/calls/call_import.h"

void trace_import(const struct call_import *import);

#endif
