// A thread pool that accounts for its time by state, as Erlang's msacc does.
//
//     cc -O2 -pthread pool.c -ltare && ./a.out
#include <pthread.h>
#include <stdlib.h>
#include <tare.h>
#include <unistd.h>

enum { WORKERS = 3, JOBS = 600, NO_MORE = -1 };

static int queue[2]; // a pipe of jobs
static int waiting;

static void compute(int rounds) {
    for (volatile int i = 0; i < rounds; i++)
        continue;
}

// Any state may lead here, and gets the thread back afterwards.
static void write_log(void) {
    TARE_STATE_PUSH("log");
    usleep(50);
    TARE_STATE_POP();
}

static int next_job(void) {
    TARE_STATE("sleep");
    int job;
    return read(queue[0], &job, sizeof job) == sizeof job ? job : NO_MORE;
}

static void *work(void *number) {
    tare_thread("worker", (intptr_t)number);
    for (int job; (job = next_job()) != NO_MORE;) {
        __atomic_sub_fetch(&waiting, 1, __ATOMIC_RELAXED);
        TARE_STATE("decode");
        compute(20000);
        TARE_STATE("execute");
        compute(job * 1000);
        TARE_RECORD("job size", job);
        if (job % 10 == 0)
            write_log();
    }
    return NULL;
}

static void submit_jobs(void) {
    tare_thread("producer", 1);
    for (int job = 1; job <= JOBS; job++) {
        TARE_STATE("submit");
        int backlog = __atomic_add_fetch(&waiting, 1, __ATOMIC_RELAXED);
        TARE_GAUGE("backlog", backlog);
        if (write(queue[1], &job, sizeof job) != sizeof job)
            abort();
        TARE_STATE("sleep");
        usleep(100);
    }
    close(queue[1]);
}

int main(void) {
    pthread_t workers[WORKERS];
    tare_start();
    if (pipe(queue) != 0)
        abort();
    for (intptr_t i = 0; i < WORKERS; i++)
        if (pthread_create(&workers[i], NULL, work, (void *)(i + 1)) != 0)
            abort();
    submit_jobs();
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
    return tare_print(stdout, TARE_ALL) != 0;
}
