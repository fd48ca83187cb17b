#include "cli/trial.h"

#include "base/command_line.h"
#include "profile/reader.h"
#include "record/clock.h"
#include "view/escape.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define SHELL "/bin/sh"

enum { ERROR_TAIL = 2048 };

void show_progress(const char *format, ...) {
    if (!isatty(STDERR_FILENO))
        return;
    va_list arguments;
    va_start(arguments, format);
    fputs("\r\033[K", stderr);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
}

static void repeat_errors(int errors) {
    char tail[ERROR_TAIL + 1] = {0}, *rest = NULL;
    off_t size = lseek(errors, 0, SEEK_END);
    if (pread(errors, tail, ERROR_TAIL, MAX(size - ERROR_TAIL, 0)) <= 0)
        return;
    for (char *line = strtok_r(tail, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        char *printable = text_printable(line);
        fprintf(stderr, "%s\n", printable);
        free(printable);
    }
}

// Returns an errno, or 0.
static int spawn_and_wait(const char *program, const char *const *words, int errors, int *status) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t child;
    int cause = posix_spawn(&child, program, &actions, NULL, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    while (!cause && waitpid(child, status, 0) < 0)
        cause = errno == EINTR ? 0 : errno;
    return cause;
}

static bool succeeds(const char *program, const char *const *words, const char *command,
                     const char *how) {
    int errors = memfd_create("errors", MFD_CLOEXEC), status = 0;
    int cause = errors < 0 ? errno : spawn_and_wait(program, words, errors, &status);
    if (cause || status) {
        show_progress("%s", "");
        if (cause)
            complain(0, "cannot run '%s'%s: %s", command, how, strerror(cause));
        else if (WIFEXITED(status))
            complain(0, "'%s' failed%s with status %d", command, how, WEXITSTATUS(status));
        else
            complain(0, "'%s' was killed%s by signal %d (%s)", command, how, WTERMSIG(status),
                     strsignal(WTERMSIG(status)));
        repeat_errors(errors);
    }
    if (errors >= 0)
        close(errors);
    return !cause && !status;
}

static double children_cpu_ns(void) {
    struct rusage usage;
    struct timeval sum;
    getrusage(RUSAGE_CHILDREN, &usage);
    timeradd(&usage.ru_utime, &usage.ru_stime, &sum);
    return (double)sum.tv_sec * 1e9 + (double)sum.tv_usec * 1e3;
}

bool trial_time(const char *command, struct run_time *time) {
    const char *const words[] = {SHELL, "-c", command, NULL};
    double cpu_before = children_cpu_ns();
    uint64_t start = now_ns();
    bool ok = succeeds(SHELL, words, command, "");
    time->elapsed_ns = (double)(now_ns() - start);
    time->cpu_ns = children_cpu_ns() - cpu_before + 1; // never 0, since ratios are taken
    return ok;
}

// The shell's own calls depend on how the command is spelt.
static void drop_shell(struct profile *profile, const char *command) {
    char *shell = command_line_of((const char *const[]){SHELL, "-c", command, NULL});
    bool *kept = zeroed(profile->threads.count, sizeof *kept), any = false;
    for (size_t i = 0; i < profile->threads.count; i++) {
        const char *ran = profile->processes.items[profile->threads.items[i].process].command;
        // A long command may have been shortened, before its closing quote.
        kept[i] = !ran || strlen(ran) < strlen(SHELL " -c") || strncmp(ran, shell, strlen(ran) - 1);
        any |= kept[i];
    }
    if (any)
        keep_threads(profile, kept);
    free(kept);
    free(shell);
}

static void outlive_interrupt(int number) {
    (void)number;
}

static bool record(const char *command, enum profile_clock clock, const char *option,
                   const char *path, struct profile *profile) {
    const char *const words[] = {"tare",
                                 "run",
                                 option ? option : "-q",
                                 "-q",
                                 "-o",
                                 path,
                                 "--clock",
                                 profile_clock_names[clock],
                                 "--",
                                 SHELL,
                                 "-c",
                                 command,
                                 NULL};
    struct error error;
    // Ctrl-C ends the command, and then the folder must still be removed.
    sighandler_t usual = signal(SIGINT, outlive_interrupt);
    bool ok = succeeds("/proc/self/exe", words, command, " under 'tare run'") &&
              (profile_read(profile, path, &error) || complain(false, "%s", error.text));
    signal(SIGINT, usual);
    return ok;
}

bool trial_profile(const char *command, enum profile_clock clock, const char *option,
                   struct input *input) {
    const char *base = getenv("TMPDIR");
    char *folder = text_of("%s/tare-XXXXXX", base && *base ? base : P_tmpdir);
    bool ok = mkdtemp(folder) ||
              complain(false, "cannot make %s: %s; set TMPDIR", folder, strerror(errno));
    char *path = text_of("%s/profile", folder);
    *input = (struct input){.path = command};
    if (ok) {
        ok = record(command, clock, option, path, &input->profile);
        unlink(path);
        rmdir(folder);
    }
    free(path);
    free(folder);
    if (!ok)
        return false;
    drop_shell(&input->profile, command);
    struct error error;
    return input_analyse(input, &error) || complain(false, "%s", error.text);
}
