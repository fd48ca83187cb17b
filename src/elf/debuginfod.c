// The client is loaded only when it is wanted, as libdw does: it brings curl and all that it needs.
#include "elf/debuginfod.h"

#include "base/atomics.h"
#include "base/now.h"
#include "base/vec.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#define LONGEST_SILENCE (2 * (uint64_t)SECOND)
#define LONGEST_WAIT (20 * (uint64_t)SECOND)
#define LOOK_PERIOD (100 * (uint64_t)MILLISECOND)

typedef int progress_t(void *client, long received, long size);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    char *build_id;
    uint64_t waited_ns, heard_ns;
    long received;
    bool too_slow; // then its thread is left to end by itself, and no other is started
} transfer;

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

// Takes the folder.
static char *cached_in(char *folder, const char *build_id) {
    struct stat status;
    text_append(&folder, "/%s/debuginfo", build_id);
    if (stat(folder, &status) == 0 && status.st_size) // an empty file records a miss
        return folder;
    free(folder);
    return NULL;
}

char *debuginfod_cached(const char *build_id) {
    const char *chosen = variable("DEBUGINFOD_CACHE_PATH"), *caches = variable("XDG_CACHE_HOME"),
               *home = variable("HOME");
    if (chosen)
        return cached_in(text_of("%s", chosen), build_id);
    char *path = home ? cached_in(text_of("%s/.debuginfod_client_cache", home), build_id) : NULL;
    if (!path && caches)
        return cached_in(text_of("%s/debuginfod_client", caches), build_id);
    return path || !home ? path : cached_in(text_of("%s/.cache/debuginfod_client", home), build_id);
}

// Before any byte has come, some versions count their own turns and give no size, and others do not
// call this at all.
static int note_progress(void *client, long received, long size) {
    (void)client;
    if (size > 0 && received != transfer.received)
        STORE(transfer.heard_ns, now_ns());
    transfer.received = received;
    return LOAD(transfer.too_slow);
}

static void *fetch(void *unused) {
    void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY);
    if (!library)
        return unused;
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    void (*watch)(void *, progress_t *) = dlsym(library, "debuginfod_set_progressfn");
    int (*find)(void *, const char *, int, char **) = dlsym(library, "debuginfod_find_debuginfo");
    void (*end)(void *) = dlsym(library, "debuginfod_end");
    void *client = begin && watch && find && end ? begin() : NULL;
    if (!client)
        return unused;
    watch(client, note_progress);
    int file = find(client, transfer.build_id, 0, NULL);
    if (file >= 0)
        close(file);
    end(client);
    return unused;
}

static bool has_ended(pthread_t thread) {
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    uint64_t ns = (uint64_t)limit.tv_nsec + LOOK_PERIOD;
    limit = (struct timespec){limit.tv_sec + (time_t)(ns / SECOND), (long)(ns % SECOND)};
    return pthread_timedjoin_np(thread, NULL, &limit) == 0;
}

static void fetch_in_time(const char *build_id) {
    pthread_t thread;
    uint64_t start = transfer.heard_ns = now_ns();
    free(transfer.build_id);
    transfer.build_id = text_of("%s", build_id);
    if (pthread_create(&thread, NULL, fetch, NULL) != 0)
        return;
    while (!transfer.too_slow && !has_ended(thread)) {
        uint64_t heard = LOAD(transfer.heard_ns), now = now_ns();
        STORE(transfer.too_slow,
              now - heard >= LONGEST_SILENCE || transfer.waited_ns + now - start >= LONGEST_WAIT);
    }
    if (transfer.too_slow)
        pthread_detach(thread);
    transfer.waited_ns += now_ns() - start;
}

// A snapshot may be forked during a download. It has no thread to finish that, and fetches nothing.
static void give_up_in_child(void) {
    transfer.too_slow |= pthread_mutex_trylock(&lock) != 0;
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

static void watch_forks(void) {
    pthread_atfork(NULL, NULL, give_up_in_child);
}

bool debuginfod_fetch(const char *build_id) {
    if (!variable("DEBUGINFOD_URLS"))
        return true;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&lock);
    if (!transfer.too_slow)
        fetch_in_time(build_id);
    bool in_time = !transfer.too_slow;
    pthread_mutex_unlock(&lock);
    return in_time;
}
