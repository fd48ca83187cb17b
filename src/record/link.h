// A front's hold on its recorder.
#ifndef TARE_RECORD_LINK_H
#define TARE_RECORD_LINK_H

#include "record/launch.h"
#include "record/recorder.h"

struct link {
    struct recorder *recorder;
    void (*report)(const struct outcome *);
    pid_t recorder_pid;
    int socket; // -1 once the recorder has had its say
    bool recorder_stays;
};

// A descriptor of tare's must not take the number of a standard stream that is closed.
void fill_closed_streams(void);

bool link_start(struct link *link, struct error *error);

// Takes one piece of news, and reports the last.
void link_hear(struct link *link);

#endif
