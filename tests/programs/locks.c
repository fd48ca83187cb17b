// Uses locks in the way that its argument names. A holder keeps its lock until the other thread is
// asleep in the kernel, so each wait is certain to happen.
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noipa))

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER, log_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t recursive_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP, stripes[100];
static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static sem_t slots;
static struct { pthread_mutex_t in, out; } queue;
static pthread_t other;
static _Atomic pid_t other_tid;
static _Atomic bool ready;
static long waited;

static long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

static bool is_in_futex(pid_t tid) {
    char path[64], text[64] = "";
    snprintf(path, sizeof path, "/proc/self/task/%d/wchan", tid);
    int file = open(path, O_RDONLY);
    bool in_futex = read(file, text, sizeof text - 1) > 0 && strstr(text, "futex");
    close(file);
    return in_futex;
}

static void *begin(void *work) {
    other_tid = gettid();
    long start = now();
    ((void (*)(void))work)();
    waited += now() - start;
    return NULL;
}

// Starts the other thread, and returns a while after it has begun to wait.
static void block(void (*work)(void)) {
    other_tid = 0;
    pthread_create(&other, NULL, begin, work);
    while (!other_tid || !is_in_futex(other_tid))
        usleep(200);
    usleep(20000);
}

APART static void handle(void) {
    pthread_mutex_lock(&cache_lock);
    pthread_mutex_unlock(&cache_lock);
    pthread_mutex_lock(&log_lock);
    pthread_mutex_unlock(&log_lock);
}

APART static void evict(void) {
    pthread_mutex_lock(&cache_lock);
    block(handle);
    pthread_mutex_unlock(&cache_lock);
    pthread_join(other, NULL);
}

APART static void glance(void) {
    pthread_rwlock_rdlock(&table_lock);
    pthread_rwlock_unlock(&table_lock);
}

APART static void update(void) {
    pthread_rwlock_wrlock(&table_lock);
    pthread_rwlock_unlock(&table_lock);
}

APART static void scan(void) {
    pthread_rwlock_rdlock(&table_lock);
    block(update);
    glance();
    pthread_rwlock_unlock(&table_lock);
    pthread_join(other, NULL);
}

APART static void rebuild(void) {
    pthread_rwlock_wrlock(&table_lock);
    block(glance);
    pthread_rwlock_unlock(&table_lock);
    pthread_join(other, NULL);
}

APART static void consume(void) {
    sem_wait(&slots);
}

APART static void produce(void) {
    sem_init(&slots, 0, 0);
    block(consume);
    sem_post(&slots);
    pthread_join(other, NULL);
}

APART static void await_change(void) {
    pthread_mutex_lock(&log_lock);
    while (!ready)
        pthread_cond_wait(&changed, &log_lock);
    pthread_mutex_unlock(&log_lock);
}

APART static void announce(void) {
    block(await_change);
    pthread_mutex_lock(&log_lock);
    ready = true;
    pthread_mutex_unlock(&log_lock);
    pthread_cond_signal(&changed);
    pthread_join(other, NULL);
}

APART static void take(pthread_mutex_t *lock) {
    pthread_mutex_lock(lock);
    pthread_mutex_unlock(lock);
}

APART static void use_buckets(size_t count) {
    pthread_mutex_t *buckets = calloc(count, sizeof(pthread_mutex_t));
    for (size_t i = 0; i < count; i++)
        take(&buckets[i]);
    free(buckets);
}

static void known(void) {
    for (int i = 0; i < 3; i++)
        evict();
    printf("%ld\n", waited);
    scan();
    rebuild();
    produce();
    announce();
    use_buckets(5000);
    for (int i = 0; i < 100; i++)
        take(&stripes[i]);
    take(&queue.in);
    take(&queue.out);
    pthread_mutex_lock(&recursive_lock);
    take(&recursive_lock);
    pthread_mutex_unlock(&recursive_lock);
}

static void too_many(void) {
    use_buckets(1100000);
}

static void too_many_names(void) {
    enum { CELLS = 600000 };
    static pthread_mutex_t cells[CELLS];
    for (size_t i = 0; i < CELLS; i++)
        take(&cells[i]);
}

static pthread_mutex_t *guarded;
static pid_t regular;

APART static void *overtake(void *unused) {
    pthread_mutex_lock(guarded);
    ready = true;
    while (!is_in_futex(regular))
        usleep(200);
    usleep(20000);
    pthread_mutex_unlock(guarded);
    return unused;
}

static void let_other_in(int signal) {
    (void)signal;
    mprotect(guarded, sizeof(pthread_mutex_t), PROT_READ | PROT_WRITE);
    pthread_create(&other, NULL, overtake, NULL);
    while (!ready)
        usleep(200);
}

// The mutex looks free, but libc's first write to it faults, and the other thread gets it
// meanwhile.
static void overtaken(void) {
    pthread_create(&other, NULL, begin, handle); // libc takes a shorter way while it is alone
    pthread_join(other, NULL);
    guarded = mmap(NULL, sizeof(pthread_mutex_t), PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    regular = gettid();
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = let_other_in}, NULL);
    for (int i = 0; i < 100; i++)
        take(guarded);
    usleep(50000);
    mprotect(guarded, sizeof(pthread_mutex_t), PROT_READ);
    long start = now();
    take(guarded);
    waited = now() - start;
    pthread_join(other, NULL);
    printf("%ld\n", waited);
}

APART static void *hammer(void *unused) {
    for (int i = 0; i < 100000; i++)
        take(&cache_lock);
    return unused;
}

static void race(void) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, hammer, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

APART static void never_release(void) {
    pthread_mutex_lock(&cache_lock);
    block(handle);
}

static void cancelled(void) {
    sem_init(&slots, 0, 0);
    block(consume);
    pthread_cancel(other);
    pthread_join(other, NULL);
    usleep(20000);
    sem_post(&slots);
}

// Waits on a semaphore from the first line of its input to the second.
static void serve(void) {
    char line[8];
    sem_init(&slots, 0, 0);
    while (fgets(line, sizeof line, stdin)) {
        if (*line == 'w') {
            block(consume);
        } else if (*line == 'p') {
            sem_post(&slots);
            pthread_join(other, NULL);
        }
        puts("done");
        fflush(stdout);
    }
}

int main(int count, char **arguments) {
    static const struct {
        const char *name;
        void (*run)(void);
    } uses[] = {{"known", known},          {"race", race},           {"many", too_many},
                {"stuck", never_release},  {"cancelled", cancelled}, {"serve", serve},
                {"names", too_many_names}, {"overtaken", overtaken}};
    for (size_t i = 0; i < sizeof uses / sizeof *uses; i++)
        if (count > 1 && strcmp(arguments[1], uses[i].name) == 0)
            uses[i].run();
}
