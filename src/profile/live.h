// Talks to a recorder through its abstract unix socket: one request line, then its answer.
#ifndef TARE_PROFILE_LIVE_H
#define TARE_PROFILE_LIVE_H

#include "base/error.h"
#include "protocol/live_socket.h"

// Sends a request, and returns the descriptor to read the answer from, or -1. The recorder must
// belong to this user. `name` is what the user called the recording.
int live_ask(const char *socket_name, const char *request, const char *name, struct error *error);

// Sends "start", "stop" or "reset", and tells whether recording was on before.
bool live_control(const char *socket, const char *request, const char *name, bool *was_on,
                  struct error *error);

// Like strerror, but it knows what a timeout on the socket means.
const char *live_cause(int number);

#endif
