// Starts threads that sleep, a batch at a time. Usage: threads BATCHES THREADS MILLISECONDS
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_THREADS = 1000 };

static void *rest(void *milliseconds) {
    if (*(long *)milliseconds)
        usleep((useconds_t)(*(long *)milliseconds * 1000));
    return NULL;
}

int main(int argc, char **argv) {
    if (argc != 4)
        return 2;
    pthread_t threads[MOST_THREADS];
    long count = strtol(argv[2], NULL, 10), milliseconds = strtol(argv[3], NULL, 10);
    for (long batches = strtol(argv[1], NULL, 10); batches > 0; batches--) {
        for (long i = 0; i < count; i++)
            if (i == MOST_THREADS || pthread_create(&threads[i], NULL, rest, &milliseconds))
                return 1;
        for (long i = 0; i < count; i++)
            pthread_join(threads[i], NULL);
    }
    return 0;
}
