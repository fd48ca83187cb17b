#include "record/harvest/saving.h"

#include "model/writer.h"
#include "record/harvest/crashes.h"
#include "record/harvest/harvest.h"
#include "record/tracker.h"
#include "record/unprobed.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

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
    if (recorder->begun)
        return;
    recorder->begun = true;
    char *destination = file_destination(recorder->options.output);
    if (!destination)
        return;
    char *old = text_of("%s.old", destination);
    struct error ignored; // the last write will fail too, and say why
    recorder->displaced = open(old, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (rename(destination, old) == 0 || errno == ENOENT)
        profile_write(&recorder->profile, destination, &ignored);
    free(old);
    free(destination);
}

static void gather(struct recorder *recorder, bool complete) {
    clock_update(&recorder->clock);
    track_harvest_all(recorder);
    unprobed_harvest(recorder);
    harvest_recording(recorder, complete);
    note_crashes(recorder);
}

pid_t save_snapshot(struct recorder *recorder, int descriptor) {
    track_changes(recorder);
    pid_t child = fork();
    if (child != 0)
        return child;
    struct error ignored;
    if (!recorder->finished)
        gather(recorder, false);
    if (descriptor >= 0)
        profile_send(&recorder->profile, descriptor, &ignored);
    else if (is_ordinary_file(recorder->options.output))
        profile_write(&recorder->profile, recorder->options.output, &ignored);
    _exit(0);
}

// A long recording should not be lost because the disk filled up, or the folder went, meanwhile.
static void save_elsewhere(struct recorder *recorder) {
    const char *folder = getenv("TMPDIR");
    char *path = text_of("%s/tare-XXXXXX.data", folder && *folder ? folder : P_tmpdir);
    struct error first = recorder->failure, ignored;
    int file = mkostemps(path, strlen(".data"), O_CLOEXEC);
    if (file >= 0) {
        close(file);
        if (profile_write(&recorder->profile, path, &ignored))
            fail(&recorder->failure, "%s; saved as %s instead", first.text, path);
        else
            unlink(path);
    }
    free(path);
}

void save_final(struct recorder *recorder) {
    if (recorder->finished)
        return;
    track_changes(recorder);
    if (!recorder->end_ns)
        recorder->end_ns = now_ns();
    gather(recorder, true);
    recorder->finished = true;
    recorder->profile.live = NULL;
    if (recorder->saver > 0)
        waitpid(recorder->saver, NULL, 0); // or its file could replace this one
    if (!profile_write(&recorder->profile, recorder->options.output, &recorder->failure) &&
        is_ordinary_file(recorder->options.output))
        save_elsewhere(recorder);
}
