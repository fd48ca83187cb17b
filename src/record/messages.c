#include "record/messages.h"

#include "base/file.h"

#include <string.h>
#include <sys/socket.h>

void message_send(int socket, enum message_kind kind, uint32_t number, const char *text) {
    struct message message = {kind, number, {""}};
    strncat(message.message.text, text, sizeof message.message.text - 1);
    if (kind == MESSAGE_PROGRESS) // a command that is stopped must not hold the recorder up
        send(socket, &message, sizeof message, MSG_DONTWAIT | MSG_NOSIGNAL);
    else
        write_all(socket, &message, sizeof message);
}

bool message_receive(int socket, struct message *message) {
    return recv(socket, message, sizeof *message, MSG_WAITALL) == sizeof *message;
}
