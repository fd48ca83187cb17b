// What the recorder and the command that started it, its front, tell each other.
#ifndef TARE_RECORD_FRONT_H
#define TARE_RECORD_FRONT_H

#include "format/error.h"

#include <stdint.h>

enum news_kind {
    NEWS_STARTED,  // from the front. number: the program's pid; text: why it has no probes
    NEWS_PLANNING, // text: a module that takes a while
    NEWS_PLANNED,
    NEWS_REMARK,  // text: for the user
    NEWS_WARNING, // the same, even if the front is quiet
    NEWS_RESULT,  // number: how many processes live on; text: why the file was not written. Unless
                  // the front is quiet, the profile follows.
};

struct news {
    enum news_kind kind;
    uint32_t number;
    struct error message;
};

void front_tell(int socket, enum news_kind kind, uint32_t number, const char *text);

// False once the other side has gone.
bool front_listen(int socket, struct news *news);

#endif
