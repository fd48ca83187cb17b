#include "runtime/requests.h"

#include "meters/arena.h"

#include <linux/futex.h>
#include <time.h>

enum { SPIN_TICKS = 200000, WAITS_FOR_RECORDER = 500 };

bool recorder_is_gone(void) {
    return LOAD(runtime.arena->recorder) & FUTEX_OWNER_DIED;
}

// A recorder that died as it started leaves no mark, so one that never appears is given up.
static void wait_briefly(uint32_t *word, uint32_t value) {
    static uint32_t waits;
    if (!LOAD(runtime.arena->recorder) && FETCH_ADD(waits, 1) >= WAITS_FOR_RECORDER)
        COMPARE_AND_SWAP(runtime.arena->recorder, 0, FUTEX_OWNER_DIED);
    const struct timespec patience = {.tv_nsec = 20000000};
    SYSTEM_CALL(SYS_futex, word, FUTEX_WAIT, value, &patience);
}

struct request_slot *request_open(void) {
    struct request_slot *slots = runtime.arena->request_slots;
    while (!recorder_is_gone()) {
        for (struct request_slot *slot = slots; slot < slots + ARENA_REQUESTS; slot++) {
            if (COMPARE_AND_SWAP(slot->stage, REQUEST_FREE, REQUEST_CLAIMED)) {
                slot->process = runtime.process;
                slot->pid = runtime.pid;
                return slot;
            }
        }
        wait_briefly(&slots->stage, LOAD(slots->stage));
    }
    return NULL;
}

static void ring(void) {
    FETCH_ADD(runtime.arena->doorbell, 1);
    SYSTEM_CALL(SYS_futex, &runtime.arena->doorbell, FUTEX_WAKE, 1);
}

void request_post(struct request_slot *slot, enum request_kind kind) {
    slot->kind = kind;
    STORE(slot->stage, REQUEST_SENT);
    ring();
}

uint64_t request_await(struct request_slot *slot) {
    // A new process mostly has its answer sooner than a sleeping CPU would wake.
    if (slot->kind == REQUEST_PROCESS)
        for (uint64_t start = ticks_now(); ticks_now() - start < SPIN_TICKS;)
            if (LOAD(slot->stage) != REQUEST_SENT)
                break;
    while (LOAD(slot->stage) == REQUEST_SENT && !recorder_is_gone())
        wait_briefly(&slot->stage, REQUEST_SENT);
    return LOAD(slot->stage) == REQUEST_ANSWERED ? slot->answer : 0;
}

uint64_t request_send(struct request_slot *slot, enum request_kind kind) {
    request_post(slot, kind);
    return request_await(slot);
}

uint32_t request_await_image(void) {
    uint32_t *image = &this_process()->image;
    while (!LOAD(*image) && !recorder_is_gone())
        wait_briefly(image, 0);
    return LOAD(*image);
}

void request_write(struct request_slot *slot, const char *text) {
    size_t length = strlen(text);
    length = length < PATH_SIZE ? length : PATH_SIZE - 1;
    memcpy(request_data(runtime.arena, slot), text, length);
    request_data(runtime.arena, slot)[length] = '\0';
}

void request_close(struct request_slot *slot) {
    slot->pid = 0;
    STORE(slot->stage, REQUEST_FREE);
}

uint64_t request_ask(enum request_kind kind, uint32_t number) {
    struct request_slot *slot = request_open();
    if (!slot)
        return 0;
    slot->number = number;
    uint64_t answer = request_send(slot, kind);
    request_close(slot);
    return answer;
}

void request_ready(void) {
    request_ask(REQUEST_EVENT, METER_READY);
    while (LOAD(runtime.arena->withdrawing) && !recorder_is_gone())
        wait_briefly(&runtime.arena->withdrawing, 1);
}
