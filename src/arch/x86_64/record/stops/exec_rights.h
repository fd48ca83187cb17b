// A set-user-id program gets no new rights from an exec that is traced, and a thread may have begun
// one just before a sample. It stops before the new program's first instruction, and is made to do
// the exec again once it is let go.
#ifndef TARE_RECORD_STOPS_EXEC_RIGHTS_H
#define TARE_RECORD_STOPS_EXEC_RIGHTS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/user.h>

bool has_just_made_exec(const struct user_regs_struct *registers);

enum exec_rights {
    RIGHTS_KEPT,
    RIGHTS_REQUESTED, // by a second exec, which must not be traced
    RIGHTS_IN_DOUBT,
};

// For a thread of which that is true.
enum exec_rights exec_keep_rights(uint32_t tid, struct user_regs_struct registers);

#endif
