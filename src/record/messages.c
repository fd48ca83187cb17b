#include "record/messages.h"

#include "base/file.h"

#include <string.h>
#include <sys/socket.h>

void message_send(int socket, enum message_kind kind, uint32_t number, const char *text) {
    struct message news = {kind, number, {""}};
    strncat(news.message.text, text, sizeof news.message.text - 1);
    write_all(socket, &news, sizeof news);
}

bool message_receive(int socket, struct message *news) {
    return recv(socket, news, sizeof *news, MSG_WAITALL) == sizeof *news;
}
