#include "record/harvest/saving.h"

#include "base/ticks.h"
#include "model/condense.h"
#include "model/writer.h"
#include "record/harvest/boot.h"
#include "record/harvest/crashes.h"
#include "record/harvest/harvest.h"
#include "record/tracker.h"
#include "record/unprobed.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SAVE_SECONDS = 10,
    NODES_A_SECOND = 20000, // a large tree is saved less often, so that saving stays cheap
};

struct saving {
    bool begun;
    int displaced; // the profile before last, held so that nobody waits for its blocks to be freed
    pid_t saver;   // the last child that saved to the file
    uint64_t saved_ns;
    struct error failure;
};

struct saving *saving_create(void) {
    struct saving *saving = zeroed(1, sizeof *saving);
    saving->displaced = -1;
    saving->saved_ns = now_ns();
    return saving;
}

bool save_has_begun(const struct saving *saving) {
    return LOAD(saving->begun);
}

const char *save_failure(const struct saving *saving) {
    return saving->failure.text;
}

void save_drop_displaced(struct saving *saving) {
    int displaced = __atomic_exchange_n(&saving->displaced, -1, __ATOMIC_SEQ_CST);
    if (displaced >= 0)
        close(displaced);
}

// A full disk still has room for an empty file. Other failures are left to the real write.
static int lack_of_room(int file) {
    sighandler_t too_large = signal(SIGXFSZ, SIG_IGN);
    int cause = write(file, "", 1) < 0 ? errno : 0;
    signal(SIGXFSZ, too_large);
    return cause == ENOSPC || cause == EDQUOT ? cause : 0;
}

bool save_check(const char *path, struct error *error) {
    struct stat status;
    char *destination = *path ? file_destination(path) : NULL;
    int cause = 0;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
        cause = EISDIR;
    } else if (!destination) {
        cause = access(path, W_OK) == 0 ? 0 : errno;
    } else {
        char *trial = text_of("%s/.tare-XXXXXX", dirname(destination));
        int file = mkostemp(trial, O_CLOEXEC);
        cause = file < 0 ? errno : lack_of_room(file);
        if (file >= 0) {
            unlink(trial);
            close(file);
        }
        free(trial);
    }
    free(destination);
    return !cause || fail(error, "cannot write '%s': %s; choose another place with -o", path,
                          strerror(cause));
}

static bool is_ordinary_file(const char *path) {
    char *destination = file_destination(path);
    bool ordinary = destination;
    free(destination);
    return ordinary;
}

void save_begin(struct recorder *recorder) {
    if (recorder->saving->begun)
        return;
    STORE(recorder->saving->begun, true);
    char *destination = file_destination(recorder->options.output);
    if (!destination)
        return;
    char *old = text_of("%s.old", destination);
    struct error ignored; // the last write will fail too, and say why
    int displaced = open(old, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (rename(destination, old) == 0 || errno == ENOENT)
        profile_write(&recorder->profile, destination, &ignored);
    STORE(recorder->saving->displaced, displaced);
    free(old);
    free(destination);
}

static void gather(struct recorder *recorder, bool complete) {
    clock_update(&recorder->clock);
    uint64_t ready_ticks = boot_ready_ticks(recorder->boot);
    track_harvest_all(recorder, ready_ticks ? ready_ticks : ticks_now());
    unprobed_harvest(recorder);
    harvest_recording(recorder, complete);
    note_crashes(recorder);
}

#ifdef __SANITIZE_ADDRESS__
static bool others_sleep(void) {
    DIR *tasks = opendir("/proc/self/task");
    bool asleep = true;
    for (const struct dirent *entry; tasks && (entry = readdir(tasks));) {
        uint32_t tid = (uint32_t)strtoul(entry->d_name, NULL, 10);
        struct task_status status;
        if (!tid || tid == (uint32_t)gettid())
            continue;
        struct task task = task_open((uint32_t)getpid(), tid);
        asleep &= !task_read_status(&task, &status) || status.state == 'S';
        task_close(&task);
    }
    if (tasks)
        closedir(tasks);
    return asleep;
}

// Unlike glibc's, this allocator leaves a child with whatever locks other threads held. While the
// recorder's lock is held, those all come to rest.
static void prepare_to_fork(void) {
    for (uint64_t start = now_ns(); !others_sleep() && now_ns() - start < 5ULL * SECOND;)
        usleep(1000);
}
#else
static void prepare_to_fork(void) {
}
#endif

static pid_t fork_snapshot(struct recorder *recorder, int descriptor, bool condensed) {
    track_changes(recorder);
    prepare_to_fork();
    pid_t child = fork();
    if (child != 0)
        return child;
    struct error ignored;
    if (!recorder->finished)
        gather(recorder, false);
    if (condensed)
        profile_condense(&recorder->profile);
    if (descriptor >= 0)
        profile_send(&recorder->profile, descriptor, &ignored);
    else if (is_ordinary_file(recorder->options.output))
        profile_write(&recorder->profile, recorder->options.output, &ignored);
    _exit(0);
}

void save_snapshot(struct recorder *recorder, int descriptor) {
    fork_snapshot(recorder, descriptor, false);
}

void save_for_summary(struct recorder *recorder, int descriptor) {
    struct error ignored;
    if (!recorder->finished) {
        fork_snapshot(recorder, descriptor, true);
        return;
    }
    profile_condense(&recorder->profile);
    profile_send(&recorder->profile, descriptor, &ignored);
}

void save_now_and_then(struct recorder *recorder) {
    struct saving *saving = recorder->saving;
    for (pid_t child; (child = waitpid(-1, NULL, WNOHANG | __WNOTHREAD)) > 0;)
        if (child == saving->saver)
            saving->saver = 0;
    uint64_t nodes = recorder->profile.nodes.count +
                     at_most(LOAD(recorder->arena->nodes_used), recorder->settings.max_nodes);
    uint64_t seconds = SAVE_SECONDS + nodes / NODES_A_SECOND;
    if (now_ns() - saving->saved_ns < seconds * SECOND || saving->saver > 0)
        return;
    saving->saved_ns = now_ns();
    saving->saver = fork_snapshot(recorder, -1, false);
}

// A long recording should not be lost because the disk filled up, or the folder went, meanwhile.
static void save_elsewhere(struct recorder *recorder) {
    const char *folder = getenv("TMPDIR");
    char *path = text_of("%s/tare-XXXXXX.data", folder && *folder ? folder : P_tmpdir);
    struct error first = recorder->saving->failure, ignored;
    int file = mkostemps(path, strlen(".data"), O_CLOEXEC);
    if (file >= 0) {
        close(file);
        if (profile_write(&recorder->profile, path, &ignored))
            fail(&recorder->saving->failure, "%s; saved as %s instead", first.text, path);
        else
            unlink(path);
    }
    free(path);
}

void save_final(struct recorder *recorder) {
    if (recorder->finished)
        return;
    track_changes(recorder);
    stopwatch_set(&recorder->recorded, false, now_ns());
    gather(recorder, true);
    recorder->finished = true;
    recorder->profile.live = NULL;
    if (recorder->saving->saver > 0)
        waitpid(recorder->saving->saver, NULL, 0); // or its file could replace this one
    if (!profile_write(&recorder->profile, recorder->options.output, &recorder->saving->failure) &&
        is_ordinary_file(recorder->options.output))
        save_elsewhere(recorder);
}
