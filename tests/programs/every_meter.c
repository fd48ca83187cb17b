// Uses each of the meters of tare.h, two of them under a name that needs quoting everywhere.
#include <pthread.h>
#include <stdint.h>
#include <tare.h>
#include <unistd.h>

#define HOSTILE "a\"b\\c\n</script>\x1b[2J\xff"

__attribute__((noinline)) static void collect(useconds_t length) {
    TARE_PAUSE("minor gc");
    TARE_STATE_PUSH("gc");
    usleep(length);
    TARE_STATE_POP();
}

static void *work(void *id) {
    tare_thread("worker", (intptr_t)id);
    TARE_STATE("busy");
    for (int i = 1; i <= 1000; i++) {
        TARE_COUNT("messages", 1);
        TARE_RECORD("message_bytes", i);
    }
    TARE_SCOPE(HOSTILE);
    TARE_COUNT(HOSTILE, 7);
    usleep(2000);
    return NULL;
}

int main(void) {
    TARE_PHASE("link");
    pthread_t workers[2];
    for (intptr_t i = 0; i < 2; i++)
        pthread_create(&workers[i], NULL, work, (void *)(i + 1));
    for (int i = 0; i < 2; i++)
        pthread_join(workers[i], NULL);
    TARE_STATE("main");
    for (useconds_t i = 1; i <= 3; i++) {
        TARE_SCOPE("read");
        usleep(5000);
        collect(1000 * i);
    }
    TARE_GAUGE("heap_bytes", 9007199254740993);
    TARE_GAUGE("heap_bytes", -70);
    return 0;
}
