// The kernel logs the address at which a fault killed a thread. Reading that afterwards needs no
// handler in the program and no tracer, both of which it could notice.
#ifndef TARE_PROCESS_FAULT_LOG_H
#define TARE_PROCESS_FAULT_LOG_H

#include "base/vec.h"

#include <limits.h>
#include <stdint.h>

struct fault {
    uint32_t tid;
    int signal;
    uint64_t address;    // of the instruction
    char file[PATH_MAX]; // what is mapped there, or empty. The log gives only its last part
    int64_t file_offset; // or -1, as older kernels do not give it
};

typedef VEC(struct fault) faults_t;

// The faults since a time of now_ns. There are none where the log may not be read, or where its
// pids are not ours.
faults_t faults_since(uint64_t start_ns);

#endif
