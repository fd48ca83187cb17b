// The abstract unix socket on which a recorder serves its recording. A client sends one line.
// "snapshot" is answered by a whole profile and the end of the file; "start", "stop" and "reset" by
// the previous setting, as the line "on" or "off".
#ifndef TARE_PROTOCOL_LIVE_SOCKET_H
#define TARE_PROTOCOL_LIVE_SOCKET_H

#include <stdbool.h>
#include <sys/socket.h>
#include <sys/un.h>

// "tare/UID/PID", to be freed. A recorder listens there for its own pid and for its program's.
char *live_socket_of(pid_t pid);

// Returns the address's size.
socklen_t live_address(const char *name, struct sockaddr_un *address);

// Anybody may listen on an abstract name, or connect to it.
bool live_peer_is_ours(int descriptor);

#endif
