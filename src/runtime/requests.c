#include "runtime/requests.h"

#include "meters/arena.h"

#include <linux/futex.h>
#include <time.h>

bool recorder_is_gone(void) {
    return LOAD(runtime.arena->recorder) & FUTEX_OWNER_DIED;
}

static void wait_briefly(uint32_t *word, uint32_t value) {
    const struct timespec patience = {.tv_nsec = 20000000};
    SYSTEM_CALL(SYS_futex, word, FUTEX_WAIT, value, &patience);
}

struct request_slot *request_open(void) {
    struct request_slot *boxes = runtime.arena->request_slots;
    while (!recorder_is_gone()) {
        for (struct request_slot *box = boxes; box < boxes + ARENA_REQUESTS; box++) {
            if (COMPARE_AND_SWAP(box->stage, REQUEST_FREE, REQUEST_CLAIMED)) {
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
    FETCH_ADD(runtime.arena->doorbell, 1);
    SYSTEM_CALL(SYS_futex, &runtime.arena->doorbell, FUTEX_WAKE, 1);
}

uint64_t request_send(struct request_slot *box, enum request_kind kind) {
    box->kind = kind;
    STORE(box->stage, REQUEST_SENT);
    ring();
    while (LOAD(box->stage) == REQUEST_SENT && !recorder_is_gone())
        wait_briefly(&box->stage, REQUEST_SENT);
    return LOAD(box->stage) == REQUEST_ANSWERED ? box->answer : 0;
}

void request_write(struct request_slot *box, const char *text) {
    size_t length = strlen(text);
    length = length < PATH_SIZE ? length : PATH_SIZE - 1;
    memcpy(request_data(runtime.arena, box), text, length);
    request_data(runtime.arena, box)[length] = '\0';
}

void request_close(struct request_slot *box) {
    box->pid = 0;
    STORE(box->stage, REQUEST_FREE);
}

uint64_t request_ask(enum request_kind kind, uint32_t number) {
    struct request_slot *box = request_open();
    if (!box)
        return 0;
    box->number = number;
    uint64_t answer = request_send(box, kind);
    request_close(box);
    return answer;
}

void request_ready(void) {
    request_ask(REQUEST_EVENT, METER_READY);
    while (LOAD(runtime.arena->withdrawing) && !recorder_is_gone())
        wait_briefly(&runtime.arena->withdrawing, 1);
}
