#include "runtime/mail.h"

#include "format/meter_arena.h"

#include <linux/futex.h>
#include <time.h>

bool recorder_is_gone(void) {
    return LOAD(runtime.arena->recorder) & FUTEX_OWNER_DIED;
}

static void wait_briefly(uint32_t *word, uint32_t value) {
    const struct timespec patience = {.tv_nsec = 20000000};
    SYSTEM_CALL(SYS_futex, word, FUTEX_WAIT, value, &patience);
}

struct mailbox *mail_open(void) {
    struct mailbox *boxes = runtime.arena->mailboxes;
    while (!recorder_is_gone()) {
        for (struct mailbox *box = boxes; box < boxes + ARENA_MAILBOXES; box++) {
            if (REPLACE(box->stage, MAIL_FREE, MAIL_CLAIMED)) {
                box->process = runtime.process;
                box->pid = runtime.pid;
                return box;
            }
        }
        wait_briefly(&boxes->stage, LOAD(boxes->stage));
    }
    return NULL;
}

static void ring(void) {
    ADD(runtime.arena->doorbell, 1);
    SYSTEM_CALL(SYS_futex, &runtime.arena->doorbell, FUTEX_WAKE, 1);
}

uint64_t mail_send(struct mailbox *box, enum mail_kind kind) {
    box->kind = kind;
    STORE(box->stage, MAIL_SENT);
    ring();
    while (LOAD(box->stage) == MAIL_SENT && !recorder_is_gone())
        wait_briefly(&box->stage, MAIL_SENT);
    return LOAD(box->stage) == MAIL_ANSWERED ? box->answer : 0;
}

void mail_write(struct mailbox *box, const char *text) {
    size_t length = strlen(text);
    length = length < PATH_SIZE ? length : PATH_SIZE - 1;
    memcpy(mail_data(runtime.arena, box), text, length);
    mail_data(runtime.arena, box)[length] = '\0';
}

void mail_close(struct mailbox *box) {
    box->pid = 0;
    STORE(box->stage, MAIL_FREE);
}

uint64_t mail_ask(enum mail_kind kind, uint32_t number) {
    struct mailbox *box = mail_open();
    if (!box)
        return 0;
    box->number = number;
    uint64_t answer = mail_send(box, kind);
    mail_close(box);
    return answer;
}

void mail_ready(void) {
    mail_ask(MAIL_EVENT, METER_READY);
    while (LOAD(runtime.arena->withdrawing) && !recorder_is_gone())
        wait_briefly(&runtime.arena->withdrawing, 1);
}
