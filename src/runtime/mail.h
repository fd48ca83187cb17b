// Asks the recorder for what cannot be done inside the program. If the recorder has died, every
// request is refused at once.
#ifndef TARE_RUNTIME_MAIL_H
#define TARE_RUNTIME_MAIL_H

#include "runtime/runtime.h"

bool recorder_is_gone(void);

// A mailbox to fill, or NULL.
struct mailbox *mail_open(void);

// Waits for the answer. A mailbox can be sent many times.
uint64_t mail_send(struct mailbox *box, enum mail_kind kind);

void mail_write(struct mailbox *box, const char *text);
void mail_close(struct mailbox *box);

// A whole exchange, for a request that is only a number.
uint64_t mail_ask(enum mail_kind kind, uint32_t number);

// Says that start-up has ended, and waits for the probes to be taken out.
void mail_ready(void);

#endif
