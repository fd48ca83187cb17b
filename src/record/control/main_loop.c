// The recorder's main thread: it waits for processes to end, for clients, and for the command
// that started it.
#include "base/descriptors.h"
#include "protocol/live_socket.h"
#include "record/arena_pages.h"
#include "record/attach/attachment.h"
#include "record/attach/probing.h"
#include "record/control/control.h"
#include "record/control/notify.h"
#include "record/control/request_server.h"
#include "record/harvest/boot.h"
#include "record/harvest/prefault.h"
#include "record/harvest/saving.h"
#include "record/messages.h"
#include "record/sample/sampler.h"
#include "record/setup.h"
#include "record/tracker.h"
#include "record/unprobed.h"

#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    HOUSEKEEPING_MS = 50,
    GRACE = 30 * MILLISECOND, // for processes that are ending along with the command
    LARGE_ARRAY = 1 << 20,
};

// What it polls: these, then the control sockets, then the processes.
enum { FROM_COMMAND, FROM_THREADS, NOTICES, FIRST_SOCKET };

struct loop {
    struct recorder *recorder;
    VEC(struct pollfd) sources;
    size_t sockets_end; // among them
    struct attachment attachment;
    struct prefault prefault;
    uint64_t root_ended_ns;
    uint64_t deadline_ns; // of an attachment, or 0
    bool dismissed;       // the command has gone, or will wait no longer
    bool reported, daemon_awaited;
};

// It must not keep a pipe or a terminal of the program's open, nor die of what is sent to the job.
static void detach(const struct recorder *recorder) {
    prctl(PR_SET_NAME, "tare-recorder");
    setpgid(0, 0);
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    signal(SIGCHLD, SIG_DFL);
    close_all_but((int[]){recorder->command_socket, recorder->arena_file, recorder->runtime_file},
                  3);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        close(stream);
        open("/dev/null", O_RDWR);
    }
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

// The recording then answers to that pid.
static void listen_as(struct loop *loop, pid_t pid) {
    loop->sources.count = loop->sockets_end++;
    VEC_PUSH(loop->sources, (struct pollfd){control_listen((uint32_t)pid), POLLIN, 0});
}

static void begin(struct loop *loop, uint32_t pid, const char *note) {
    struct recorder *recorder = loop->recorder;
    recorder_lock(recorder);
    recorder->root_pid = pid;
    if (*note)
        profile_note(&recorder->profile, "%s", note);
    if (!track_is_alive(recorder, pid))
        track_pid(recorder, pid, true);
    if (recorder->samples_root)
        unprobed_follow(recorder, pid, FOLLOW_STARTED);
    save_begin(recorder);
    recorder_unlock(recorder);
    listen_as(loop, (pid_t)pid);
}

static void begin_attached(struct loop *loop) {
    struct recorder *recorder = loop->recorder;
    const struct record_options *options = &recorder->options;
    struct error error;
    recorder->samples_root = options->no_probes;
    if (!attachment_begin(&loop->attachment, recorder, &error)) {
        message_send(recorder->command_socket, MESSAGE_RESULT, 0, error.text);
        _exit(0);
    }
    if (options->duration_ns)
        loop->deadline_ns = recorder->recorded.set_ns + options->duration_ns;
    for (size_t i = 0; i < options->target_count; i++)
        listen_as(loop, options->targets[i]);
    recorder_lock(recorder);
    recorder->root_pid = (uint32_t)options->target;
    save_begin(recorder);
    recorder_unlock(recorder);
    message_send(recorder->command_socket, MESSAGE_REMARK, 0,
                 options->no_probes ? "sampling; Ctrl-C stops it"
                                    : "recording; Ctrl-C stops it and takes the probes out");
}

static void hear_command(struct loop *loop) {
    struct recorder *recorder = loop->recorder;
    struct message started;
    if (message_receive(recorder->command_socket, &started)) {
        begin(loop, started.number, started.message.text);
        return;
    }
    if (!recorder->root_pid && !save_has_begun(recorder->saving))
        _exit(0); // the program did not start
    loop->sources.items[FROM_COMMAND].fd = -1;
    loop->dismissed = true;
}

// Anybody can write to the socket, so only a recorded process is believed.
static bool hear_notice(struct loop *loop) {
    struct recorder *recorder = loop->recorder;
    struct notice notice;
    if (!notify_hear(loop->sources.items[NOTICES].fd, &notice))
        return false;
    track_changes(recorder);
    if (notice.ready && track_is_alive(recorder, notice.sender))
        control_ready(recorder, notice.sender);
    if (notice.successor && recorder->finished)
        track_pid(recorder, notice.successor, false);
    return true;
}

static void wait_for_events(struct loop *loop) {
    struct recorder *recorder = loop->recorder;
    loop->sources.count = loop->sockets_end;
    int timeout = loop->root_ended_ns && !loop->reported ? GRACE / MILLISECOND : HOUSEKEEPING_MS;
    if (loop->deadline_ns)
        timeout =
            (int)MIN((uint64_t)timeout, excess(loop->deadline_ns, now_ns()) / MILLISECOND + 1);
    for (size_t i = 0; i < track_awaited_count(recorder); i++)
        VEC_PUSH(loop->sources, (struct pollfd){track_awaited_descriptor(recorder, i), POLLIN, 0});
    prefault_plan(&loop->prefault, recorder);
    recorder_unlock(recorder);
    save_drop_displaced(recorder->saving);
    prefault_run(&loop->prefault);
    poll(loop->sources.items, loop->sources.count, timeout);
    eventfd_t count;
    eventfd_read(recorder->wake_main, &count);
    if (loop->sources.items[FROM_COMMAND].revents)
        hear_command(loop);
    for (size_t i = FIRST_SOCKET; i < loop->sockets_end; i++)
        if (loop->sources.items[i].revents)
            control_serve(recorder, loop->sources.items[i].fd);
    recorder_lock(recorder);
    if (loop->sources.items[NOTICES].revents)
        hear_notice(loop);
}

static void report_to_command(struct loop *loop, size_t survivors) {
    struct recorder *recorder = loop->recorder;
    if (loop->reported)
        return;
    loop->reported = true;
    message_send(recorder->command_socket, MESSAGE_RESULT, (uint32_t)survivors,
                 save_failure(recorder->saving));
    if (!recorder->options.quiet)
        save_for_summary(recorder, recorder->command_socket);
    close(recorder->command_socket);
    recorder->command_socket = loop->sources.items[FROM_COMMAND].fd = -1;
}

// Without --children, there is nothing to record after an exec.
static bool is_attachment_over(const struct loop *loop) {
    struct recorder *recorder = loop->recorder;
    return loop->dismissed || (loop->deadline_ns && now_ns() >= loop->deadline_ns) ||
           !(recorder->options.children ? track_awaited_count(recorder)
                                        : track_survivors(recorder)) ||
           !(recorder->options.children || recorder->options.no_probes || probes_are_in(recorder));
}

// The point that the user named may yet be reached by a child.
static bool awaits_daemon(struct loop *loop) {
    const struct record_options *options = &loop->recorder->options;
    if (options->boot <= UNTIL_EXIT || !options->until || loop->dismissed)
        return false;
    if (!loop->daemon_awaited)
        message_send(
            loop->recorder->command_socket, MESSAGE_REMARK, 0,
            "the command has ended; waiting for one of its children to be ready, or for Ctrl-C");
    return loop->daemon_awaited = true;
}

static bool has_ended(struct loop *loop) {
    struct recorder *recorder = loop->recorder;
    track_changes(recorder);
    track_deaths(recorder);
    unprobed_update(recorder);
    if (recorder->finished)
        return true;
    if (recorder->options.target)
        return is_attachment_over(loop);
    if ((!recorder->root_pid && !loop->dismissed) || track_is_alive(recorder, recorder->root_pid))
        return false;
    if (!loop->root_ended_ns)
        loop->root_ended_ns = now_ns();
    size_t survivors = track_survivors(recorder);
    if (survivors && now_ns() - loop->root_ended_ns >= GRACE && !awaits_daemon(loop))
        report_to_command(loop, survivors);
    return !survivors;
}

// Requests must be answered meanwhile.
static void withdraw(struct recorder *recorder) {
    struct error error, warning;
    recorder_unlock(recorder);
    if (!probes_take_out(recorder, &error)) {
        fail(&warning, "the probes stay in, and slow the program down: %s", error.text);
        message_send(recorder->command_socket, MESSAGE_WARNING, 0, warning.text);
    }
    recorder_lock(recorder);
}

// The program goes on sending to the socket that it was given, and some fail if nobody is there.
static void pass_on_notices(struct loop *loop) {
    for (size_t i = FIRST_SOCKET; i < loop->sockets_end; i++) {
        close(loop->sources.items[i].fd);
        loop->sources.items[i].fd = -1;
    }
    while (hear_notice(loop) ||
           track_awaited_count(loop->recorder)) { // a message outlasts its sender
        wait_for_events(loop);
        track_deaths(loop->recorder);
    }
}

_Noreturn void recorder_main(struct recorder *recorder, int command_socket) {
    recorder->command_socket = command_socket;
    detach(recorder);
    mallopt(M_MMAP_THRESHOLD, LARGE_ARRAY); // which then grows without being copied
    char *socket = live_socket_of(getpid());
    recorder->profile.live = profile_text(&recorder->profile, socket);
    free(socket);
    recorder->wake_main = eventfd(0, EFD_NONBLOCK);
    recorder->lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

    struct loop loop = {.recorder = recorder, .sockets_end = FIRST_SOCKET};
    int notices = hears_notices(&recorder->options) ? notify_listen() : -1;
    const int sources[FIRST_SOCKET] = {command_socket, recorder->wake_main, notices};
    for (int i = 0; i < FIRST_SOCKET; i++)
        VEC_PUSH(loop.sources, (struct pollfd){sources[i], POLLIN, 0});
    listen_as(&loop, getpid());
    listen_as(&loop, getppid());
    if (recorder->options.target)
        begin_attached(&loop);
    else
        request_server_start(recorder);

    recorder_lock(recorder);
    while (!has_ended(&loop)) {
        arena_pages_prepare(recorder);
        save_now_and_then(recorder);
        wait_for_events(&loop);
        if (recorder->options.children)
            attachment_update(&loop.attachment);
    }
    if (recorder->options.target)
        control_freeze(recorder);
    save_final(recorder);
    sampler_release(recorder);
    if ((recorder->options.target && !recorder->samples_root) || boot_ready_ticks(recorder->boot))
        withdraw(recorder);
    report_to_command(&loop, 0);
    if (notices >= 0)
        pass_on_notices(&loop);
    _exit(0);
}
