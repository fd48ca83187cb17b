// The client is loaded only when it is wanted, as libdw does: it brings curl and all that it needs.
#include "elf/debuginfod.h"

#include "base/now.h"
#include "base/vec.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#define LONGEST_SILENCE (2 * (uint64_t)SECOND)
#define LONGEST_WAIT (20 * (uint64_t)SECOND)

typedef int progress_t(void *client, long received, long size);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    uint64_t waited_ns, started_ns, heard_ns;
    long received;
    bool too_slow;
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

// The client calls this at least once a second. Before any byte has come, it counts its own turns
// and gives no size.
static int is_too_slow(void *client, long received, long size) {
    (void)client;
    uint64_t now = now_ns();
    if (size > 0 && received != transfer.received)
        transfer.heard_ns = now;
    transfer.received = received;
    return transfer.too_slow = now - transfer.heard_ns >= LONGEST_SILENCE ||
                               transfer.waited_ns + now - transfer.started_ns >= LONGEST_WAIT;
}

static void fetch(const char *build_id) {
    void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY);
    if (!library)
        return;
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    void (*watch)(void *, progress_t *) = dlsym(library, "debuginfod_set_progressfn");
    int (*find)(void *, const char *, int, char **) = dlsym(library, "debuginfod_find_debuginfo");
    void (*end)(void *) = dlsym(library, "debuginfod_end");
    void *client = begin && watch && find && end ? begin() : NULL;
    if (!client)
        return;
    watch(client, is_too_slow);
    transfer.started_ns = transfer.heard_ns = now_ns();
    int file = find(client, build_id, 0, NULL);
    transfer.waited_ns += now_ns() - transfer.started_ns;
    if (file >= 0)
        close(file);
    end(client);
}

bool debuginfod_fetch(const char *build_id) {
    if (!variable("DEBUGINFOD_URLS"))
        return true;
    pthread_mutex_lock(&lock);
    if (!transfer.too_slow)
        fetch(build_id);
    bool in_time = !transfer.too_slow;
    pthread_mutex_unlock(&lock);
    return in_time;
}
