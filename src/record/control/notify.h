// Hears a program's READY=1, as systemd would; see sd_notify(3).
#ifndef TARE_RECORD_CONTROL_NOTIFY_H
#define TARE_RECORD_CONTROL_NOTIFY_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define NOTIFY_VARIABLE "NOTIFY_SOCKET"

// That variable's value for the recorder with this pid, to be freed.
char *notify_name(pid_t recorder);

// The calling process's socket, or -1.
int notify_listen(void);

struct notice {
    uint32_t sender;
    uint32_t successor; // the process that it names as the service's main one, or 0
    bool ready;
};

// Takes one message, if there is any, and passes it on to the socket that our own environment
// names.
bool notify_hear(int listener, struct notice *notice);

#endif
