// What the recorder and the command that started it tell each other.
#ifndef TARE_RECORD_MESSAGES_H
#define TARE_RECORD_MESSAGES_H

#include "base/error.h"

#include <stdint.h>

enum message_kind {
    MESSAGE_STARTED,  // from the command. number: the program's pid; text: why it has no probes
    MESSAGE_PROGRESS, // text: a line that replaces the last such; empty at the end
    MESSAGE_REMARK,   // text: for the user
    MESSAGE_WARNING,  // the same, even under --quiet
    MESSAGE_RESULT,   // number: how many processes live on; text: why the file was not written.
                      // Except under --quiet, the profile follows.
};

struct message {
    enum message_kind kind;
    uint32_t number;
    struct error message;
};

void message_send(int socket, enum message_kind kind, uint32_t number, const char *text);

// False once the other side has gone.
bool message_receive(int socket, struct message *message);

#endif
