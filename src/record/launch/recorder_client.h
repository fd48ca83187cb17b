// The command's connection to the recorder that it started.
#ifndef TARE_RECORD_LAUNCH_RECORDER_CLIENT_H
#define TARE_RECORD_LAUNCH_RECORDER_CLIENT_H

#include "record/launch/launch.h"
#include "record/recorder.h"

struct recorder_client {
    struct recorder *recorder;
    void (*report)(const struct outcome *);
    pid_t recorder_pid;
    int socket; // -1 once the recorder has had its say
    bool recorder_stays;
};

// A descriptor of tare's must not take the number of a standard stream that is closed.
void fill_closed_streams(void);

bool client_start(struct recorder_client *client, struct error *error);

// Takes one message, and reports the last.
void client_hear(struct recorder_client *client);

#endif
