// The thread that answers the runtime's mail.
#ifndef TARE_RECORD_POSTMASTER_H
#define TARE_RECORD_POSTMASTER_H

void *answer_mail(void *argument); // the recorder

#endif
