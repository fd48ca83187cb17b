// A core dump says where a thread died to those who may not read the kernel's log; see core(5).
#ifndef TARE_PROCESS_CORE_DUMPS_H
#define TARE_PROCESS_CORE_DUMPS_H

#include "process/fault_log.h"

#include <stdbool.h>

// Otherwise the kernel hands them to a service.
bool core_dumps_are_files(void);

// Adds the faults of the dumps written since then. A relative pattern is followed from our folder.
void add_faults_from_dumps(faults_t *faults, uint64_t start_unix_ns);

#endif
