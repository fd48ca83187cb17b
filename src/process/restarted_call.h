// A timed wait that a stop has broken goes on as restart_syscall, which hides what it was.
#ifndef TARE_PROCESS_RESTARTED_CALL_H
#define TARE_PROCESS_RESTARTED_CALL_H

#include <stdint.h>
#include <sys/types.h>

// The first call's number, told by its arguments, which are still in their registers. It stays
// SYS_restart_syscall where they fit none.
long restarted_call(pid_t tid, const uint64_t arguments[4]);

#endif
