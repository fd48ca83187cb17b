// The recorder's main thread: it waits for processes to end, for clients, and for its front.
#include "format/live_socket.h"
#include "format/writer.h"
#include "record/control.h"
#include "record/front.h"
#include "record/postmaster.h"
#include "record/sampler.h"
#include "record/saving.h"
#include "record/tracker.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    HOUSEKEEPING_MS = 50,
    GRACE = 30 * MILLISECOND, // for processes that are ending along with the command
    SAVE_SECONDS = 10,
};

enum { FROM_FRONT, FROM_THREADS, OWN_SOCKET, FRONT_SOCKET, PROGRAM_SOCKET, FIXED_SOURCES };

struct loop {
    struct recorder *recorder;
    VEC(struct pollfd) sources;
    uint64_t root_ended_ns, next_save_ns;
    bool reported;
};

// It must not keep a pipe or a terminal of the program's open, nor die of what is sent to the job.
static void detach(const struct recorder *recorder) {
    prctl(PR_SET_NAME, "tare-recorder");
    setpgid(0, 0);
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    signal(SIGCHLD, SIG_DFL);
    unsigned low =
        (unsigned)(recorder->front < recorder->arena_file ? recorder->front : recorder->arena_file);
    unsigned high = (unsigned)(recorder->front + recorder->arena_file) - low;
    close_range(0, low - 1, 0);
    close_range(low + 1, high - 1, 0);
    closefrom((int)high + 1);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        close(stream);
        open("/dev/null", O_RDWR);
    }
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

static void hear_front(struct loop *loop) {
    struct recorder *recorder = loop->recorder;
    struct news news;
    if (!front_listen(recorder->front, &news)) {
        if (!recorder->root_pid && !recorder->begun)
            _exit(0); // the program did not start
        loop->sources.items[FROM_FRONT].fd = -1;
        loop->reported = true;
        return;
    }
    recorder_lock(recorder);
    recorder->root_pid = news.number;
    if (*news.message.text)
        profile_note(&recorder->profile, "%s", news.message.text);
    if (!track_is_alive(recorder, news.number))
        track_pid(recorder, news.number, true);
    save_begin(recorder);
    recorder_unlock(recorder);
    loop->sources.items[PROGRAM_SOCKET].fd = control_listen(news.number);
}

static void wait_for_news(struct loop *loop) {
    struct recorder *recorder = loop->recorder;
    loop->sources.count = FIXED_SOURCES;
    int timeout = loop->root_ended_ns && !loop->reported ? GRACE / MILLISECOND : HOUSEKEEPING_MS;
    VEC_EACH (awaited, recorder->awaited)
        VEC_PUSH(loop->sources, (struct pollfd){awaited->descriptor, POLLIN, 0});
    recorder_unlock(recorder);
    poll(loop->sources.items, loop->sources.count, timeout);
    eventfd_t count;
    eventfd_read(recorder->wake_main, &count);
    if (loop->sources.items[FROM_FRONT].revents)
        hear_front(loop);
    for (int i = OWN_SOCKET; i <= PROGRAM_SOCKET; i++)
        if (loop->sources.items[i].revents)
            control_serve(recorder, loop->sources.items[i].fd);
    recorder_lock(recorder);
}

static void save_now_and_then(struct loop *loop) {
    struct recorder *recorder = loop->recorder;
    for (pid_t child; (child = waitpid(-1, NULL, WNOHANG)) > 0;)
        if (child == recorder->saver)
            recorder->saver = 0;
    if (now_ns() < loop->next_save_ns || recorder->saver > 0)
        return;
    loop->next_save_ns = now_ns() + (uint64_t)SAVE_SECONDS * SECOND;
    recorder->saver = save_snapshot(recorder, -1);
}

static void report_to_front(struct loop *loop, size_t survivors) {
    struct recorder *recorder = loop->recorder;
    struct error ignored;
    if (loop->reported)
        return;
    loop->reported = true;
    front_tell(recorder->front, NEWS_RESULT, (uint32_t)survivors, recorder->failure.text);
    if (!recorder->options.quiet && recorder->finished)
        profile_send(&recorder->profile, recorder->front, &ignored);
    else if (!recorder->options.quiet)
        save_snapshot(recorder, recorder->front);
    close(recorder->front);
    recorder->front = loop->sources.items[FROM_FRONT].fd = -1;
}

static bool has_ended(struct loop *loop) {
    struct recorder *recorder = loop->recorder;
    track_changes(recorder);
    track_deaths(recorder);
    if (recorder->finished)
        return true;
    if ((!recorder->root_pid && !loop->reported) || track_is_alive(recorder, recorder->root_pid))
        return false;
    if (!loop->root_ended_ns)
        loop->root_ended_ns = now_ns();
    size_t survivors = track_survivors(recorder);
    if (survivors && now_ns() - loop->root_ended_ns >= GRACE)
        report_to_front(loop, survivors);
    return !survivors;
}

_Noreturn void recorder_main(struct recorder *recorder, int front) {
    recorder->front = front;
    detach(recorder);
    char *socket = live_socket_of(getpid());
    recorder->profile.live = profile_text(&recorder->profile, socket);
    free(socket);
    recorder->wake_main = eventfd(0, EFD_NONBLOCK);
    recorder->marks = zeroed(arena_node_count(&recorder->settings), sizeof *recorder->marks);
    recorder->lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

    struct loop loop = {.recorder = recorder,
                        .next_save_ns = now_ns() + (uint64_t)SAVE_SECONDS * SECOND};
    const int sources[FIXED_SOURCES] = {front, recorder->wake_main,
                                        control_listen((uint32_t)getpid()),
                                        control_listen((uint32_t)getppid()), -1};
    for (int i = 0; i < FIXED_SOURCES; i++)
        VEC_PUSH(loop.sources, (struct pollfd){sources[i], POLLIN, 0});
    start_thread(answer_mail, recorder);

    recorder_lock(recorder);
    while (!has_ended(&loop)) {
        save_now_and_then(&loop);
        wait_for_news(&loop);
    }
    save_final(recorder);
    report_to_front(&loop, 0);
    _exit(0);
}
