#include "record/launch/launch.h"

#include "base/command_line.h"
#include "base/output_name.h"
#include "base/ticks.h"
#include "record/control/notify.h"
#include "record/harvest/crashes.h"
#include "record/harvest/saving.h"
#include "record/intercepts/intercepts.h"
#include "record/launch/executable.h"
#include "record/launch/recorder_client.h"
#include "record/launch/relay.h"
#include "record/messages.h"
#include "record/setup.h"

#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

// A program that ends sooner is spared the cost of a witness.
enum { WITNESS_DELAY_MS = 10 };

struct launch {
    struct record_options options;
    char *path;    // of the program
    char *refusal; // why it will have no probes
    struct recorder_client client;
    pid_t pid;
    struct relay relay;
};

static int runnable_cause(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0)
        return errno;
    return S_ISREG(status.st_mode) && eaccess(path, X_OK) == 0 ? 0 : EACCES;
}

// Searches as execvp would. The file must be known first, to decide on its environment.
static char *find_program(const char *name) {
    if (strchr(name, '/') || !*name)
        return (errno = runnable_cause(name)) ? NULL : text_of("%s", name);
    int cause = ENOENT;
    const char *folder = getenv("PATH");
    for (folder = folder ? folder : _PATH_DEFPATH;; folder++) {
        int length = (int)strcspn(folder, ":");
        char *path = text_of("%.*s%s%s", length, folder, length ? "/" : "", name);
        int found = runnable_cause(path);
        if (!found)
            return path;
        cause = found == EACCES ? found : cause;
        free(path);
        if (!*(folder += length))
            break;
    }
    errno = cause;
    return NULL;
}

static int refuse_to_run(const char *name, int cause, struct error *error) {
    bool searched = cause == ENOENT && !strchr(name, '/');
    fail(error, "cannot run '%s': %s", name,
         searched ? "no such command on the PATH" : strerror(cause));
    return cause == ENOENT ? -EXIT_NOT_FOUND : -EXIT_CANNOT_RUN;
}

typedef VEC(char *) variables_t;

// The same two variables, in the same place, as the runtime adds for later programs.
static void add_variables(const struct launch *launch, variables_t *variables) {
    const char *preloaded = getenv("LD_PRELOAD");
    const struct recorder *recorder = launch->client.recorder;
    char *runtime = recorder->arena->settings.runtime_path; // which later programs get too
    if (recorder->runtime_file >= 0)
        snprintf(runtime, PATH_SIZE, "/proc/%d/fd/%d", launch->client.recorder_pid,
                 recorder->runtime_file);
    VEC_PUSH(*variables, text_of("LD_PRELOAD=%s:%s", runtime, preloaded ? preloaded : ""));
    VEC_PUSH(*variables, text_of(ARENA_VARIABLE "=/proc/%d/fd/%d", launch->client.recorder_pid,
                                 recorder->arena_file));
}

// Returns 0, or why exec failed. posix_spawn cannot have a signal ignored, and fork is slow.
// NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
static int spawn(struct launch *launch, char **command, char **environment) {
    volatile int cause = 0;
    pid_t pid = vfork();
    if (pid == 0) {
        relay_restore(&launch->relay);
        if (launch->client.recorder->samples_root) // Yama lets only an ancestor trace unasked
            prctl(PR_SET_PTRACER, launch->client.recorder_pid);
        execvpe(launch->path, command, environment); // which gives a file with no #! to the shell
        cause = errno;
        _exit(EXIT_CANNOT_RUN);
    }
    if (pid < 0)
        return errno;
    if (cause)
        waitpid(pid, NULL, 0);
    launch->pid = pid;
    return cause;
}
// NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)

static int start_program(struct launch *launch, char **command) {
    if (!launch->refusal && hears_notices(&launch->options)) {
        char *socket = notify_name(launch->client.recorder_pid);
        setenv(NOTIFY_VARIABLE, socket, true);
        free(socket);
    }
    variables_t variables = {0};
    for (char **variable = environ; *variable; variable++)
        VEC_PUSH(variables, text_of("%s", *variable));
    if (!launch->refusal && !launch->options.no_probes)
        add_variables(launch, &variables);
    VEC_PUSH(variables, NULL);
    if (launch->client.recorder->arena)
        launch->client.recorder->arena->launch_ticks = ticks_now();
    int cause = spawn(launch, command, variables.items);
    VEC_EACH (variable, variables)
        free(*variable);
    VEC_FREE(variables);
    return cause;
}

// The program is reaped last, so that the recorder can still read its totals.
static int wait_for_end(struct launch *launch) {
    for (bool ended = false; !ended || launch->client.socket >= 0;) {
        struct pollfd sources[] = {{launch->relay.signals, POLLIN, 0},
                                   {launch->client.socket, POLLIN, 0}};
        if (poll(sources, COUNT_OF(sources), launch->relay.witness < 0 ? WITNESS_DELAY_MS : -1) ==
            0)
            relay_watch(&launch->relay);
        // Whoever lets go of the arena last must wait for its pages to be freed.
        const struct arena *arena = launch->client.recorder->arena;
        if (arena && LOAD(arena->recorder)) {
            recorder_close_arena(launch->client.recorder);
        }
        if (sources[0].revents && ended && relay_is_interrupted(&launch->relay))
            shutdown(launch->client.socket, SHUT_WR); // stop waiting for a daemon to be ready
        else if (sources[0].revents && !ended)
            ended = relay_handle(&launch->relay, launch->pid);
        if (sources[1].revents)
            client_hear(&launch->client);
    }
    int status = 0;
    waitpid(launch->pid, &status, 0);
    return status;
}

// A crash has a note in the profile. Ctrl-C and a closed pipe are ordinary ways to end.
static void mention_signal(const struct launch *launch, int status) {
    int number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    if (number && number != SIGINT && number != SIGPIPE && !crash_signal_name(number) &&
        !launch->options.quiet)
        fprintf(stderr, "tare: %s was ended by signal %d (%s)\n", basename(launch->path), number,
                strsignal(number));
}

static void judge(struct launch *launch, const struct error *no_arena) {
    struct recorder *recorder = launch->client.recorder;
    struct verdict verdict = judge_executable(recorder, (uint32_t)getpid(), AT_FDCWD, launch->path);
    bool sampled_by_choice = launch->options.no_probes && (verdict.sampled || !verdict.reason);
    if (!recorder->arena)
        verdict = (struct verdict){.reason = no_arena->text};
    else if (sampled_by_choice)
        verdict = (struct verdict){.sampled = true};
    if (verdict.reason)
        launch->refusal = verdict_note(verdict, launch->path);
    verdict_add_gap(verdict, launch->path, &recorder->profile);
    if (verdict.sampled)
        intercepts_note_unprobed(recorder, basename(launch->path));
    recorder->samples_root = verdict.sampled;
}

// The loader splits LD_PRELOAD at spaces and colons, and expands a dollar sign. A runtime with such
// a path is preloaded through a descriptor of the recorder's.
static void open_runtime_if_misread(struct recorder *recorder) {
    if (strpbrk(recorder->settings.runtime_path, " :$"))
        recorder->runtime_file = open(recorder->settings.runtime_path, O_RDONLY | O_CLOEXEC);
}

static int run_recorded(struct launch *launch, char **command, struct error *error) {
    judge(launch, error);
    open_runtime_if_misread(launch->client.recorder);
    relay_begin(&launch->relay);
    if (launch->client.recorder->arena && !client_start(&launch->client, error))
        return -EXIT_CANNOT_RECORD;
    int cause = start_program(launch, command), status;
    if (cause) {
        status = refuse_to_run(launch->path, cause, error);
        close(launch->client.socket);
    } else {
        if (launch->client.recorder->arena)
            message_send(launch->client.socket, MESSAGE_STARTED, (uint32_t)launch->pid,
                         launch->refusal ? launch->refusal : "");
        else
            launch->client.report(&(struct outcome){.failure = launch->refusal});
        status = wait_for_end(launch);
        mention_signal(launch, status);
    }
    relay_end(&launch->relay);
    if (launch->client.recorder_pid > 0 && !launch->client.recorder_stays)
        waitpid(launch->client.recorder_pid, NULL, 0);
    return status;
}

int launch(const struct record_options *options, char **command,
           void (*report)(const struct outcome *), struct error *error) {
    fill_closed_streams();
    struct launch launch = {.options = *options,
                            .client = {.report = report, .socket = -1},
                            .path = find_program(*command)};
    if (!launch.path)
        return refuse_to_run(*command, errno, error);
    char *output = output_name(options->output, getpid(), error),
         *command_line = command_line_of((const char *const *)command);
    launch.options.output = output;
    int status = -EXIT_CANNOT_RECORD;
    if (output && save_check(output, error) &&
        (launch.client.recorder =
             recorder_create(&launch.options, launch.path, command_line, error))) {
        status = run_recorded(&launch, command, error);
        recorder_destroy(launch.client.recorder);
    }
    free(launch.path);
    free(launch.refusal);
    free(command_line);
    free(output);
    return status;
}

int pass_on_status(int status) {
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    // A shell stops its loop only for a child that the signal killed. The core file is the
    // program's.
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, WTERMSIG(status));
    prctl(PR_SET_DUMPABLE, 0);
    signal(WTERMSIG(status), SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    raise(WTERMSIG(status));
    return 128 + WTERMSIG(status);
}
