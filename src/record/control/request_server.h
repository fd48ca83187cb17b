// The thread that answers the runtime's requests.
#ifndef TARE_RECORD_CONTROL_REQUEST_SERVER_H
#define TARE_RECORD_CONTROL_REQUEST_SERVER_H

void *serve_requests(void *argument); // the recorder

#endif
