// Asks the recorder for what cannot be done inside the program. If the recorder has died, every
// request is refused at once.
#ifndef TARE_RUNTIME_REQUESTS_H
#define TARE_RUNTIME_REQUESTS_H

#include "runtime/runtime.h"

bool recorder_is_gone(void);

// A slot to fill, or NULL.
struct request_slot *request_open(void);

// Waits for the answer. A slot can be sent many times.
uint64_t request_send(struct request_slot *slot, enum request_kind kind);

// The same in two steps, with room for other work between them.
void request_post(struct request_slot *slot, enum request_kind kind);
uint64_t request_await(struct request_slot *slot);

// The number of the process's program, which may come later than the answer to REQUEST_PROCESS.
uint32_t request_await_image(void);

void request_write(struct request_slot *slot, const char *text);
void request_close(struct request_slot *slot);

// A whole exchange, for a request that is only a number.
uint64_t request_ask(enum request_kind kind, uint32_t number);

// Says that start-up has ended, and waits for the probes to be taken out.
void request_ready(void);

#endif
