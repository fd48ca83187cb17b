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
};

static void *load(void *argument) {
    struct symbol_loading *loading = argument;
    if (loading->build_id)
        debuginfod_fetch(loading->build_id);
    loading->symbolizer = symbolizer_open(loading->file->descriptor, loading->file->path,
                                          loading->thorough, &loading->error);
    STORE(loading->done, true);
    return NULL;
}

struct symbol_loading *symbols_begin(const struct code_file *file, bool thorough, bool may_fetch) {
    struct symbol_loading *loading = zeroed(1, sizeof *loading);
    bool fetches = thorough && may_fetch && !image_section(&file->image, ".debug_info");
    *loading = (struct symbol_loading){.file = file,
                                       .thorough = thorough,
                                       .build_id = fetches ? image_build_id(&file->image) : NULL};
    if (pthread_create(&loading->thread, NULL, load, loading) == 0)
        loading->process = getpid();
    return loading;
}

struct symbolizer *symbols_finish(struct symbol_loading *loading, struct error *error) {
    if (loading->process == getpid())
        pthread_join(loading->thread, NULL);
    free(loading->build_id);
    loading->build_id = NULL;
    if (!LOAD(loading->done))
        load(loading);
    struct symbolizer *symbolizer = loading->symbolizer;
    *error = loading->error;
    free(loading);
    return symbolizer;
}
