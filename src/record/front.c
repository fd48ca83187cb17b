#include "record/front.h"

#include "format/file.h"

#include <string.h>
#include <sys/socket.h>

void front_tell(int socket, enum news_kind kind, uint32_t number, const char *text) {
    struct news news = {kind, number, {""}};
    strncat(news.message.text, text, sizeof news.message.text - 1);
    write_all(socket, &news, sizeof news);
}

bool front_listen(int socket, struct news *news) {
    return recv(socket, news, sizeof *news, MSG_WAITALL) == sizeof *news;
}
