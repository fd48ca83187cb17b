// Uses the heap in the way that its argument names. Each function's amounts are in test_heap.py.
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noipa))

static void *volatile kept;
static volatile size_t too_much = SIZE_MAX / 2;

APART static void *keep(void *block) {
    return kept = block;
}

APART static void churn(void) {
    for (int i = 0; i < 1000; i++)
        free(keep(malloc(16)));
}

APART static void *grow(void) {
    void *table = NULL;
    for (size_t i = 1; i <= 10; i++)
        table = keep(realloc(table, i * 100000));
    return table;
}

enum { CACHED = 100000 };
static void *cache[CACHED];

APART static void fill_cache(void) {
    for (int i = 0; i < CACHED; i++)
        cache[i] = keep(calloc(10, 4));
}

APART static void *empty_cache(void *unused) {
    for (int i = 0; i < CACHED; i++)
        free(cache[i]);
    return unused;
}

APART static void leak_aligned(void) {
    void *block = NULL;
    keep(aligned_alloc(64, 640));
    keep(memalign(128, 1000));
    keep(valloc(3));
    if (posix_memalign(&block, 256, 10000) == 0)
        keep(block);
}

APART static void fail(void) {
    void *block = keep(malloc(77)), *none = NULL;
    if (keep(malloc(too_much)) || keep(calloc(too_much, 8)) || keep(realloc(block, too_much)) ||
        posix_memalign(&none, 64, too_much) == 0)
        abort();
}

APART static void resize_array(void) {
    free(keep(reallocarray(keep(reallocarray(NULL, 10, 10)), 30, 10)));
}

APART static void *by_tail_call(size_t size) {
    return malloc(size);
}

APART static void *by_two_tail_calls(size_t size) {
    return by_tail_call(size + 1);
}

APART static void recurse(int depth) { // NOLINT(misc-no-recursion)
    if (depth)
        recurse(depth - 1);
    free(keep(malloc(5)));
}

APART static void map(void) {
    munmap(mmap(NULL, 1 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1 << 20);
}

static void on_thread(void *(*work)(void *), void *argument) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, argument);
    pthread_join(thread, NULL);
}

static void known(void) {
    churn();
    void *table = grow();
    fill_cache();
    on_thread(empty_cache, NULL);
    free(table);
    leak_aligned();
    fail();
    resize_array();
    keep(by_two_tail_calls(99));
    recurse(9);
    map();
}

APART static void in_child(void) {
    keep(malloc(300));
}

static void forks(void) {
    fill_cache();
    if (fork() == 0) {
        empty_cache(NULL);
        in_child();
        _exit(0);
    }
    wait(NULL);
}

// Each block is freed by whichever thread next takes its place.
APART static void *exchange(void *unused) {
    for (size_t i = 0; i < 100000; i++)
        free(__atomic_exchange_n(&cache[i % 64], malloc(1000), __ATOMIC_ACQ_REL));
    return unused;
}

static void race(void) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, exchange, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

APART static void *leak_on_thread(void *size) {
    keep(malloc((size_t)size));
    return NULL;
}

static void threads(void) {
    for (size_t size = 1; size <= 1500; size++)
        on_thread(leak_on_thread, (void *)size);
}

// Prints its own account: allocations, bytes, the peak, and what it leaves.
APART static void shuffle(void) {
    static size_t sizes[CACHED];
    size_t allocations = 0, bytes = 0, live = 0, peak = 0;
    for (size_t i = 0; i < 400000; i++) {
        size_t round = i / 100000, slot = (size_t)random() % (round % 2 ? CACHED / 8 : CACHED);
        size_t size = round == 1 ? 0 : (size_t)random() % (i % 500 ? 24 << round : 30000);
        live += size - sizes[slot];
        if (size % 2) {
            cache[slot] = realloc(cache[slot], size);
        } else {
            free(cache[slot]);
            cache[slot] = size ? malloc(size) : NULL;
        }
        allocations += size > 0;
        bytes += sizes[slot] = size;
        peak = live > peak ? live : peak;
    }
    printf("%zu %zu %zu %zu\n", allocations, bytes, peak, live);
}

static struct {
    pthread_mutex_t lock;
    size_t sizes[CACHED], live[2], at_peak[2];
} account = {.lock = PTHREAD_MUTEX_INITIALIZER};

APART static void *for_even(size_t size) {
    return keep(malloc(size));
}

APART static void *for_odd(size_t size) {
    return keep(malloc(size));
}

// The heap swells and shrinks, so the peak now rises and now rests.
static void *take_turns(void *unused) {
    for (size_t i = 0; i < 50000; i++) {
        pthread_mutex_lock(&account.lock);
        size_t slot = (size_t)random() % 2000, size = (size_t)random() % (1000 + i % 15000 + i / 9);
        account.live[slot % 2] += size - account.sizes[slot];
        account.sizes[slot] = size;
        free(cache[slot]);
        cache[slot] = slot % 2 ? for_odd(size) : for_even(size);
        if (account.live[0] + account.live[1] > account.at_peak[0] + account.at_peak[1])
            memcpy(account.at_peak, account.live, sizeof account.live);
        pthread_mutex_unlock(&account.lock);
        if (i % 100 == 0)
            sched_yield();
    }
    return unused;
}

static _Atomic int started;

static void *start_together(void *work) {
    for (started++; started < 4;)
        sched_yield();
    return ((void *(*)(void *))work)(NULL);
}

// Prints what each of the two functions held at the peak, and what it leaves.
static void turns(void) {
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, start_together, take_turns);
    start_together(take_turns);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < 2; i++)
        printf("%zu %zu\n", account.at_peak[i], account.live[i]);
}

// It is never touched, and a system may refuse it.
APART static void huge(void) {
    free(keep(malloc(5000000000)));
    printf("%d\n", kept != NULL);
}

static sigjmp_buf escape;

static void leave_allocator(int signal) {
    siglongjmp(escape, signal);
}

APART static void deeper(void) {
    volatile char frame[2048];
    for (size_t i = 0; i < sizeof frame; i++)
        frame[i] = 0;
    churn();
    keep((void *)(uintptr_t)frame[0]);
}

static void jumps(void) {
    signal(SIGSEGV, leave_allocator);
    if (!sigsetjmp(escape, 1))
        free(keep((void *)4096)); // NOLINT(clang-analyzer-unix.Malloc)
    deeper();
}

static void twice(void) {
    free(keep(malloc(8)));
    free(kept); // NOLINT(clang-analyzer-unix.Malloc)
}

static void addresses(void) {
    char *first = malloc(1);
    for (size_t size = 1; size < 50000; size *= 3) {
        char *block = keep(malloc(size));
        printf("%td %zu\n", block - first, malloc_usable_size(block));
    }
    free(first);
}

static void touch(void) {
    memset(keep(malloc(50000000)), 1, 50000000);
    free(kept);
}

// Obeys a letter on each line, and answers it.
static void serve(void) {
    for (char line[8]; fgets(line, sizeof line, stdin); puts("done"), fflush(stdout)) {
        if (*line == 'f')
            fill_cache();
        if (*line == 'e')
            empty_cache(NULL);
        if (*line == 'l')
            leak_aligned();
    }
}

int main(int count, char **arguments) {
    static const struct {
        const char *name;
        void (*run)(void);
    } uses[] = {{"known", known},     {"forks", forks}, {"race", race},
                {"threads", threads}, {"jumps", jumps}, {"shuffle", shuffle},
                {"huge", huge},       {"twice", twice}, {"addresses", addresses},
                {"touch", touch},     {"serve", serve}, {"turns", turns}};
    for (size_t i = 0; i < sizeof uses / sizeof *uses; i++)
        if (count > 1 && strcmp(arguments[1], uses[i].name) == 0)
            uses[i].run();
}
