#include "record/sample/reading.h"

#include "record/recorder.h"

#include <unistd.h>

struct reading {
    int file;
    const char *path;
    bool thorough, done;
    pid_t process; // which has the thread, or 0
    pthread_t thread;
    struct symbolizer *symbolizer;
    struct error error;
};

static void *read_file(void *argument) {
    struct reading *reading = argument;
    reading->symbolizer =
        symbolizer_open(reading->file, reading->path, reading->thorough, &reading->error);
    STORE(reading->done, true);
    return NULL;
}

struct reading *reading_begin(int file, const char *path, bool thorough) {
    struct reading *reading = zeroed(1, sizeof *reading);
    *reading = (struct reading){.file = file, .path = path, .thorough = thorough};
    if (pthread_create(&reading->thread, NULL, read_file, reading) == 0)
        reading->process = getpid();
    return reading;
}

struct symbolizer *reading_finish(struct reading *reading, struct error *error) {
    if (reading->process == getpid())
        pthread_join(reading->thread, NULL);
    if (!LOAD(reading->done))
        read_file(reading);
    struct symbolizer *symbolizer = reading->symbolizer;
    *error = reading->error;
    free(reading);
    return symbolizer;
}
