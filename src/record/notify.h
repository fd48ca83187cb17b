// Hears a program's READY=1, as systemd would; see sd_notify(3).
#ifndef TARE_RECORD_NOTIFY_H
#define TARE_RECORD_NOTIFY_H

#include <stdbool.h>
#include <sys/types.h>

#define NOTIFY_VARIABLE "NOTIFY_SOCKET"

// That variable's value for the recorder with this pid, to be freed.
char *notify_name(pid_t recorder);

// The calling process's socket, or -1.
int notify_listen(void);

// Takes one message, and passes it on to the socket that our own environment names. Returns the
// sender's pid if it says that it is ready, and otherwise 0.
pid_t notify_hear(int listener);

#endif
