// heap_and_locks churn|hold|lock THREADS COUNT: each thread replaces COUNT blocks among a thousand,
// holds COUNT blocks at once, or takes a lock of its own COUNT times.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_THREADS = 64, CHURNED = 1000 };

static size_t count;

static void *churn(void *unused) {
    void *volatile blocks[CHURNED] = {0};
    for (size_t i = 0; i < count; i++) {
        free(blocks[i * 7 % CHURNED]);
        blocks[i * 7 % CHURNED] = malloc(16 + i % 200);
    }
    for (size_t i = 0; i < CHURNED; i++)
        free(blocks[i]);
    return unused; // NOLINT(clang-analyzer-unix.Malloc): it loses track of the array
}

static void *hold(void *unused) {
    void **newest = NULL;
    for (size_t i = 0; i < count; i++) {
        void **block = malloc(24);
        *block = newest;
        newest = block;
    }
    usleep(300000); // for the memory to be measured
    for (void **next; newest; newest = next) {
        next = *newest;
        free(newest);
    }
    return unused;
}

static void *lock(void *unused) {
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    for (size_t i = 0; i < count; i++) {
        pthread_mutex_lock(&mutex);
        pthread_mutex_unlock(&mutex);
    }
    return unused;
}

int main(int argument_count, char **arguments) {
    pthread_t threads[MOST_THREADS];
    size_t thread_count = argument_count == 4 ? strtoul(arguments[2], NULL, 10) : 0;
    if (!thread_count || thread_count > MOST_THREADS)
        return 2;
    count = strtoul(arguments[3], NULL, 10);
    void *(*work)(void *) = strcmp(arguments[1], "churn") == 0  ? churn
                            : strcmp(arguments[1], "hold") == 0 ? hold
                                                                : lock;
    for (size_t i = 0; i < thread_count; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (size_t i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
}
