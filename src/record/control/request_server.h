// The thread that answers the runtime's requests.
#ifndef TARE_RECORD_CONTROL_REQUEST_SERVER_H
#define TARE_RECORD_CONTROL_REQUEST_SERVER_H

#include "record/recorder.h"

// The calling thread must last as long as the recorder.
void request_server_start(struct recorder *recorder);

#endif
