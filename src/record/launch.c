#include "record/launch.h"

#include "format/output_name.h"
#include "format/ticks.h"
#include "record/executable.h"
#include "record/front.h"
#include "record/recorder.h"
#include "record/relay.h"
#include "record/saving.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <paths.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

struct launch {
    struct record_options options;
    void (*report)(const struct outcome *);
    char *path;    // of the program
    char *refusal; // why it will have no probes
    struct recorder *recorder;
    pid_t recorder_pid, pid;
    int socket; // to the recorder, or -1 once it has had its say
    bool recorder_stays;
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

static char *joined(char **words) {
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    for (char **word = words; stream && *word; word++)
        fprintf(stream, "%s%s", word == words ? "" : " ", *word);
    if (stream)
        fclose(stream);
    return text;
}

// A descriptor of tare's must not take the number of a standard stream that is closed.
static void fill_closed_streams(void) {
    int file;
    while ((file = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0 && file <= STDERR_FILENO)
        continue;
    close(file);
}

static bool start_recorder(struct launch *launch, struct error *error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 ||
        (launch->recorder_pid = fork()) < 0)
        return fail(error, "cannot start the recorder: %s", strerror(errno));
    if (launch->recorder_pid == 0) {
        close(ends[0]);
        recorder_main(launch->recorder, ends[1]);
    }
    close(ends[1]);
    launch->socket = ends[0];
    return true;
}

// The same two variables, in the same place, as the runtime adds for later programs.
static char **environment_for(const struct launch *launch) {
    VEC(char *) variables = {0};
    for (char **variable = environ; *variable; variable++)
        VEC_PUSH(variables, *variable);
    if (!launch->refusal) {
        const char *preloaded = getenv("LD_PRELOAD");
        VEC_PUSH(variables, text_of("LD_PRELOAD=%s:%s", launch->recorder->settings.runtime_path,
                                    preloaded ? preloaded : ""));
        VEC_PUSH(variables, text_of(ARENA_VARIABLE "=/proc/%d/fd/%d", launch->recorder_pid,
                                    launch->recorder->arena_file));
    }
    VEC_PUSH(variables, NULL);
    return variables.items;
}

// Returns 0, or why exec failed.
static int start_program(struct launch *launch, char **command) {
    int ends[2], cause = 0;
    if (pipe2(ends, O_CLOEXEC) != 0 || (launch->pid = fork()) < 0)
        return errno;
    if (launch->pid == 0) {
        char **environment = environment_for(launch);
        relay_restore(&launch->relay);
        if (launch->recorder->arena)
            launch->recorder->arena->launch_ticks = ticks_now();
        execvpe(launch->path, command, environment); // which gives a file with no #! to the shell
        cause = errno;
        _exit(write_all(ends[1], &cause, sizeof cause) ? EXIT_CANNOT_RUN : EXIT_CANNOT_RECORD);
    }
    close(ends[1]);
    if (read(ends[0], &cause, sizeof cause) > 0)
        waitpid(launch->pid, NULL, 0);
    close(ends[0]);
    return cause;
}

static void hear_recorder(struct launch *launch) {
    struct news news = {NEWS_RESULT, 0, {"the recorder has died, so the profile is not complete"}};
    bool alive = front_listen(launch->socket, &news);
    if (news.kind != NEWS_RESULT) {
        if (!launch->options.quiet && isatty(STDERR_FILENO))
            fprintf(stderr,
                    news.kind == NEWS_PLANNING ? "tare: planning %s, once..." : "\r\033[K%s",
                    news.message.text);
        return;
    }
    if (!alive)
        launch->recorder->arena->recorder |=
            FUTEX_OWNER_DIED; // it may have died too soon to say so
    struct outcome outcome = {
        launch->options.output, *news.message.text ? news.message.text : NULL, news.number, {0}};
    if (alive && !launch->options.quiet)
        read_until(launch->socket, &outcome.profile, SIZE_MAX);
    close(launch->socket);
    launch->socket = -1;
    launch->recorder_stays = news.number;
    launch->report(&outcome);
    VEC_FREE(outcome.profile);
}

// The program is reaped last, so that the recorder can still read its totals.
static int wait_for_end(struct launch *launch) {
    for (bool ended = false; !ended || launch->socket >= 0;) {
        struct pollfd sources[] = {{launch->relay.signals, POLLIN, 0}, {launch->socket, POLLIN, 0}};
        poll(sources, COUNT_OF(sources), -1);
        if (sources[0].revents)
            ended |= relay_handle(&launch->relay, launch->pid);
        if (sources[1].revents)
            hear_recorder(launch);
    }
    int status = 0;
    waitpid(launch->pid, &status, 0);
    return status;
}

static void judge(struct launch *launch, const struct error *no_arena) {
    const struct recorder *recorder = launch->recorder;
    const char *reason =
        judge_executable(&recorder->settings, (uint32_t)getpid(), AT_FDCWD, launch->path).reason;
    if (!recorder->arena)
        reason = no_arena->text;
    else if (strpbrk(recorder->settings.runtime_path, " :"))
        reason = "the loader cannot preload from a path with a space or a colon, so install tare "
                 "elsewhere";
    if (reason)
        launch->refusal = text_of("%s was not recorded: %s.", basename(launch->path), reason);
}

static int run_recorded(struct launch *launch, char **command, struct error *error) {
    judge(launch, error);
    relay_begin(&launch->relay);
    if (launch->recorder->arena && !start_recorder(launch, error))
        return -EXIT_CANNOT_RECORD;
    int cause = start_program(launch, command), status;
    if (cause) {
        status = refuse_to_run(launch->path, cause, error);
        close(launch->socket);
    } else {
        if (launch->recorder->arena)
            front_tell(launch->socket, NEWS_STARTED, (uint32_t)launch->pid,
                       launch->refusal ? launch->refusal : "");
        else
            launch->report(&(struct outcome){.failure = launch->refusal});
        relay_watch(&launch->relay);
        status = wait_for_end(launch);
    }
    relay_end(&launch->relay);
    if (launch->recorder_pid > 0 && !launch->recorder_stays)
        waitpid(launch->recorder_pid, NULL, 0);
    return status;
}

int launch(const struct record_options *options, char **command,
           void (*report)(const struct outcome *), struct error *error) {
    fill_closed_streams();
    struct launch launch = {
        .options = *options, .report = report, .socket = -1, .path = find_program(*command)};
    if (!launch.path)
        return refuse_to_run(*command, errno, error);
    char *output = output_name(options->output, getpid(), error), *command_line = joined(command);
    launch.options.output = output;
    int status = -EXIT_CANNOT_RECORD;
    if (output && save_check(output, error) &&
        (launch.recorder = recorder_create(&launch.options, command_line, error))) {
        status = run_recorded(&launch, command, error);
        recorder_destroy(launch.recorder);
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
