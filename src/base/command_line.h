// A program's arguments as one line, quoted as a shell would need. Results are the caller's to
// free.
#ifndef TARE_BASE_COMMAND_LINE_H
#define TARE_BASE_COMMAND_LINE_H

#include <stddef.h>

// `words` ends with NULL.
char *command_line_of(const char *const *words);

// From the content of /proc/PID/cmdline, which may be cut short. A NUL must follow it.
char *command_line_from_proc(const char *content, size_t size);

#endif
