#include "record/setup.h"

#include "record/calls/call_tables.h"
#include "record/catalogue.h"
#include "record/harvest/boot.h"
#include "record/harvest/harvest.h"
#include "record/harvest/saving.h"
#include "record/harvest/tree_import.h"
#include "record/harvest/trees.h"
#include "record/intercepts/intercepts.h"
#include "record/sample/sampler.h"
#include "record/tracker.h"
#include "record/unprobed.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

// In another namespace's /proc, the pids that tare knows stand for other processes, or for none.
static bool check_proc(struct error *error) {
    char self[16] = "";
    if (readlink("/proc/self", self, sizeof self - 1) < 0 && access("/proc/version", F_OK) != 0)
        return fail(error, "tare needs /proc to be mounted");
    return strtol(self, NULL, 10) == getpid() ||
           fail(error, "/proc belongs to another pid namespace; mount this one's, as with "
                       "'unshare --mount-proc' or 'mount -t proc proc /proc'");
}

// Beside the tool where it was built, or under lib/ where it was installed.
static bool find_runtime(char *found, struct error *error) {
    static const char *const places[] = {"", "/../lib/tare"};
    char tool[PATH_MAX] = "";
    if (readlink("/proc/self/exe", tool, sizeof tool - 1) < 0)
        return fail(error, "cannot read /proc/self/exe: %s", strerror(errno));
    const char *folder = dirname(tool);
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        char *path = text_of("%s%s/libtare-runtime.so", folder, places[i]);
        bool exists = realpath(path, found);
        free(path);
        if (exists)
            return true;
    }
    return fail(error, "cannot find libtare-runtime.so in %s or ../lib/tare; install tare again",
                folder);
}

static void choose_settings(struct recorder *recorder) {
    const struct record_options *options = &recorder->options;
    struct arena_settings *settings = &recorder->settings;
    settings->layout = sizeof(struct arena) + sizeof(struct plan);
    settings->max_nodes = (uint32_t)options->max_nodes;
    settings->ticks = options->clock == PROFILE_TICKS;
    settings->full_recursion = options->full_recursion;
    settings->heap = options->heap;
    settings->locks = options->locks;
    settings->timed = options->timed.count || options->boot;
    settings->boot = options->boot > UNTIL_EXIT;
    settings->until_notice = hears_notices(options);
    settings->until_listen = options->boot == UNTIL_LISTEN;
    settings->extension_size = intercepts_size(settings);
    calls_choose_settings(options, settings);
    if (settings->ticks)
        settings->read_cost = clock_read_cost();
    if (settings->timed) {
        clock_update(&recorder->clock);
        settings->ns_per_tick = clock_to_ns(&recorder->clock, 1ULL << 32);
    }
}

static void find_threads(struct recorder *recorder) {
    if (track_is_behind(recorder))
        track_changes(recorder);
    unprobed_update(recorder);
}

struct recorder *recorder_create(const struct record_options *options, const char *program,
                                 const char *command, struct error *error) {
    if (!check_proc(error))
        return NULL;
    struct recorder *recorder = zeroed(1, sizeof *recorder);
    struct profile *profile = &recorder->profile;
    struct timespec started;
    clock_gettime(CLOCK_REALTIME, &started);
    recorder->options = *options;
    recorder->clock = clock_start();
    recorder->on = !options->paused;
    stopwatch_set(&recorder->recorded, recorder->on, recorder->clock.ns);
    recorder->arena_file = recorder->runtime_file = -1;
    profile->command = profile_text(profile, command);
    profile->clock = options->clock;
    profile->ticks_per_second = SECOND;
    profile->started_unix_ns = (uint64_t)started.tv_sec * SECOND + (uint64_t)started.tv_nsec;
    recorder->watched = watched_create();
    recorder->catalogue = catalogue_create(&recorder->options, profile);
    recorder->boot = boot_create();
    recorder->saving = saving_create();
    recorder->rows = thread_rows_create();
    recorder->importer = importer_create();
    recorder->tracker = tracker_create();
    choose_settings(recorder);
    recorder->trees = trees_create();
    recorder->sampler = sampler_create(recorder, program, find_threads, error);
    if (recorder->sampler && find_runtime(recorder->settings.runtime_path, error)) {
        recorder_use_arena(recorder, memfd_create("tare", MFD_CLOEXEC | MFD_ALLOW_SEALING), error);
        return recorder;
    }
    recorder_destroy(recorder);
    return NULL;
}

void recorder_destroy(struct recorder *recorder) {
    recorder_close_arena(recorder);
    free(recorder->tracker);
    free(recorder->rows);
    free(recorder->importer);
    free(recorder->trees);
    free(recorder->saving);
    free(recorder->boot);
    watched_destroy(recorder->watched);
    sampler_destroy(recorder->sampler);
    catalogue_destroy(recorder->catalogue);
    profile_free(&recorder->profile);
    free(recorder);
}
