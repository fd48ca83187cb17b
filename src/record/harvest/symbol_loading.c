#include "record/harvest/symbol_loading.h"

#include "base/atomics.h"
#include "elf/debuginfod.h"

#include <unistd.h>

struct symbol_loading {
    const struct code_file *file;
    char *build_id; // to be fetched, or NULL
    bool thorough, done;
    pid_t process; // which has the thread, or 0
    pthread_t thread;
    struct symbolizer *symbolizer;
    struct error error;
    image_addresses_t ahead;
};

// AddressSanitizer's allocator, unlike glibc's, stays locked in a child that is forked while
// another thread uses it. So in such a build a fork waits for the readers.
static pthread_rwlock_t reading = PTHREAD_RWLOCK_INITIALIZER;

#ifdef __SANITIZE_ADDRESS__
static void await_readers(void) {
    pthread_rwlock_wrlock(&reading);
}

static void admit_readers(void) {
    pthread_rwlock_unlock(&reading);
}

static void reset_readers(void) {
    reading = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER;
}

__attribute__((constructor)) static void guard_forks(void) {
    pthread_atfork(await_readers, admit_readers, reset_readers);
}
#endif

static void *load(void *argument) {
    struct symbol_loading *loading = argument;
    if (loading->build_id)
        debuginfod_fetch(loading->build_id);
    pthread_rwlock_rdlock(&reading);
    loading->symbolizer = symbolizer_open(loading->file->descriptor, loading->file->path,
                                          loading->thorough, &loading->error);
    STORE(loading->done, true);
    pthread_rwlock_unlock(&reading);
    return NULL;
}

static void *read_ahead(void *argument) {
    struct symbol_loading *loading = argument;
    pthread_rwlock_rdlock(&reading);
    VEC_EACH (address, loading->ahead)
        symbolizer_read_ahead(loading->symbolizer, *address);
    STORE(loading->done, true);
    pthread_rwlock_unlock(&reading);
    return NULL;
}

static bool begin(struct symbol_loading *loading, void *(*work)(void *)) {
    loading->process = pthread_create(&loading->thread, NULL, work, loading) == 0 ? getpid() : 0;
    return loading->process;
}

static void await(const struct symbol_loading *loading) {
    if (loading->process == getpid())
        pthread_join(loading->thread, NULL);
}

struct symbol_loading *symbols_begin(const struct code_file *file, bool thorough, bool may_fetch) {
    struct symbol_loading *loading = zeroed(1, sizeof *loading);
    bool fetches = thorough && may_fetch && !image_section(&file->image, ".debug_info");
    *loading = (struct symbol_loading){.file = file,
                                       .thorough = thorough,
                                       .build_id = fetches ? image_build_id(&file->image) : NULL};
    begin(loading, load);
    return loading;
}

void symbols_read_ahead(struct symbol_loading *loading, image_addresses_t *addresses) {
    if (!addresses->count || !LOAD(loading->done) || !loading->symbolizer)
        return;
    await(loading);
    VEC_FREE(loading->ahead);
    loading->ahead = *addresses;
    *addresses = (image_addresses_t){0};
    STORE(loading->done, false);
    if (!begin(loading, read_ahead))
        STORE(loading->done, true);
}

// In a forked copy, what the thread was working on may be half changed, so all is read again.
struct symbolizer *symbols_finish(struct symbol_loading *loading, struct error *error) {
    await(loading);
    VEC_FREE(loading->ahead);
    free(loading->build_id);
    loading->build_id = NULL;
    if (!LOAD(loading->done))
        load(loading);
    struct symbolizer *symbolizer = loading->symbolizer;
    *error = loading->error;
    free(loading);
    return symbolizer;
}
