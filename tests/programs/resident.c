// A program to attach to. Each argument starts a thread that checks its own results for ever, and
// each line of input is a command, which it answers with "done".
#include "../cases/parts/case.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>

enum { HOUR = 3600 };

struct action {
    const char *name;
    void (*act)(void);
};

static volatile long steps;

NOINLINE void step(void) {
    steps++;
}

NOINLINE void work(void) {
    for (int i = 0; i < 1000; i++)
        step();
    NO_TAIL_CALL();
}

NOINLINE unsigned long mix(unsigned long value) {
    return (value ^ value >> 7) * 31;
}

NOINLINE unsigned long mix_twice(unsigned long value) {
    return mix(mix(value));
}

// The sum stays in a vector register, and errno in place.
NOINLINE void churn(void) {
    double sum = 0;
    *(volatile int *)&errno = EDOM;
    for (unsigned long i = 0; i < 10000; i++) {
        unsigned long once = (i ^ i >> 7) * 31;
        CHECK(mix_twice(i) == (once ^ once >> 7) * 31);
        sum += 0.5;
    }
    CHECK(sum == 5000 && *(volatile int *)&errno == EDOM);
}

// It never leaves its probes' copy of it.
NOINLINE void spin(void) {
    for (volatile int left = 1; left;)
        continue;
}

static void dawdle(int number) {
    int error = errno;
    CHECK(mix(0) == 0 && number == SIGUSR1);
    usleep(300);
    errno = error;
}

static void be_interrupted(void) {
    static char stack[1 << 16];
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1};
    event._sigev_un._tid = gettid();
    CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = dawdle, .sa_flags = SA_ONSTACK}, NULL);
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    timer_settime(timer, 0, &(struct itimerspec){{0, 700000}, {0, 700000}}, NULL);
    for (stack_t now;;) {
        churn();
        CHECK(sigaltstack(NULL, &now) == 0 && now.ss_sp == stack);
    }
}

static void *live_briefly(void *unused) {
    churn();
    return unused;
}

static void start_threads(void) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, live_briefly, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
}

static void allocate(void) {
    void *volatile block = malloc(5000);
    free(block);
    CHECK(mix(0) == 0);
}

static void load_and_unload(void) {
    void *library = dlopen("libz.so.1", RTLD_NOW);
    CHECK(library && dlclose(library) == 0);
    usleep(500);
}

static void start_children(void) {
    int status;
    pid_t child = fork();
    if (child == 0)
        _exit(mix(0) != 0);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void run_coroutine(void) {
    static struct {
        long neighbour[1024];
        char stack[1536];
    } memory;
    ucontext_t caller, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = memory.stack, .ss_size = sizeof memory.stack};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, churn, 0);
    swapcontext(&caller, &coroutine);
    for (int i = 0; i < 1024; i++)
        CHECK(memory.neighbour[i] == 0);
}

NOINLINE void wait_in_epoll(void) {
    struct epoll_event event;
    CHECK(epoll_wait(epoll_create1(0), &event, 1, HOUR * 1000) == 1);
}

NOINLINE void wait_for_signal(void) {
    sigset_t none;
    sigemptyset(&none);
    CHECK(sigtimedwait(&none, NULL, &(struct timespec){HOUR, 0}) > 0);
}

NOINLINE void wait_on_socket(void) {
    int ends[2];
    char byte;
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    setsockopt(*ends, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){HOUR, 0}, sizeof(struct timeval));
    CHECK(recv(*ends, &byte, 1, 0) == 1);
}

NOINLINE void wait_in_poll(void) {
    CHECK(poll(NULL, 0, HOUR * 1000) == 1);
}

NOINLINE void wait_asleep(void) {
    CHECK(nanosleep(&(struct timespec){HOUR, 0}, NULL) > 0);
}

NOINLINE void wait_for_descriptor(void) {
    int ends[2];
    CHECK(pipe(ends) == 0 && poll(&(struct pollfd){*ends, POLLIN, 0}, 1, HOUR * 1000) == 1);
}

// Unlike libc's waits, this one is not made again after EINTR.
NOINLINE void wait_for_condition(void) {
    int word = 0;
    CHECK(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &(struct timespec){HOUR, 0}) == 0);
}

static void nap(void) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    CHECK(nanosleep(&(struct timespec){2, 0}, NULL) == 0);
    clock_gettime(CLOCK_MONOTONIC, &end);
    CHECK(end.tv_sec - start.tv_sec >= 2);
}

// Only a signal's handler may cut this write short.
NOINLINE void write_at_length(void) {
    static char bytes[1 << 20];
    CHECK(write(STDERR_FILENO, bytes, sizeof bytes) == sizeof bytes);
}

static void *repeat(void *action) {
    for (;;)
        ((const struct action *)action)->act();
    return NULL;
}

static void fork_resident(void) {
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        work();
        printf("%d\n", getpid());
        pause();
    }
}

static void run_again(void) {
    puts("done");
    execl("/proc/self/exe", "resident", NULL);
}

static void enter_sandbox(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_memfd_create, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_mprotect, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){5, rules}) == 0);
}

// PR_SET_MDWE, from Linux 6.3 on.
static void forbid_new_code(void) {
    CHECK(prctl(65, 1, 0, 0, 0) == 0);
}

static void listen_once(void) {
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(bind(listener, &(struct sockaddr){.sa_family = AF_UNIX}, sizeof(sa_family_t)) == 0);
    CHECK(listen(listener, 1) == 0);
}

static void load_library(void) {
    const char *(*version)(void) = dlsym(dlopen("libz.so.1", RTLD_NOW), "zlibVersion");
    CHECK(version && version());
}

void serve(void);

static void *take_over(void *unused) {
    puts("done");
    serve();
    _exit(0);
    return unused;
}

static void retire(void) {
    pthread_t successor;
    CHECK(pthread_create(&successor, NULL, take_over, NULL) == 0);
    pthread_exit(NULL);
}

// Works for long enough that threads which have only begun and fallen asleep count as idle.
static void settle(void) {
    for (clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;)
        for (volatile int i = 0; i < 100000;)
            i++;
}

static void serve_in_handler(int signal) {
    take_over(&signal);
}

// As PostgreSQL's workers do, it never returns from the handler.
static void enter_handler(void) {
    sigset_t blocked, none;
    sigemptyset(&none);
    sigfillset(&blocked);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = serve_in_handler}, NULL);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    raise(SIGUSR2);
    sigsuspend(&none);
}

static void do_nothing(void) {
}

static const struct action *action_named(const char *name) {
    static const struct action actions[] = {
        {"work", work},
        {"churn", churn},
        {"spin", spin},
        {"signals", be_interrupted},
        {"threads", start_threads},
        {"malloc", allocate},
        {"plugins", load_and_unload},
        {"children", start_children},
        {"coroutine", run_coroutine},
        {"epoll", wait_in_epoll},
        {"sigtimedwait", wait_for_signal},
        {"recv", wait_on_socket},
        {"poll", wait_in_poll},
        {"sleep", wait_asleep},
        {"descriptor", wait_for_descriptor},
        {"condition", wait_for_condition},
        {"retire", retire},
        {"settle", settle},
        {"handler", enter_handler},
        {"write", write_at_length},
        {"nap", nap},
        {"fork", fork_resident},
        {"exec", run_again},
        {"sandbox", enter_sandbox},
        {"harden", forbid_new_code},
        {"listen", listen_once},
        {"load", load_library},
        {"nothing", do_nothing},
    };
    const struct action *action = actions;
    while (strcmp(action->name, name) != 0)
        action++;
    return action;
}

NOINLINE void serve(void) {
    for (char command[32]; scanf("%31s", command) == 1; puts("done"))
        action_named(command)->act();
}

int main(int argc, char **argv) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    setlinebuf(stdout);
    for (int i = 1; i < argc; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, repeat, (void *)action_named(argv[i])) == 0);
    }
    serve();
    _exit(0);
}
