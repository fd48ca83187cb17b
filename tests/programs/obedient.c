// Does as its arguments say, in order, so that a test can put a process in any situation.
#include "../cases/parts/case.h"

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static volatile long steps;
static volatile sig_atomic_t signals;

NOINLINE void step(void) {
    steps++;
}

NOINLINE void work(void) {
    for (int i = 0; i < 1000; i++)
        step();
    NO_TAIL_CALL();
}

static void on_signal(int number) {
    (void)number;
    signals++;
}

static void catch_signals(void) {
    struct sigaction action = {.sa_handler = on_signal};
    CHECK(sigaction(SIGINT, &action, NULL) == 0 && sigaction(SIGTERM, &action, NULL) == 0);
}

// A second delivery of the signal would arrive within the pause.
static void await_signal(void) {
    while (!signals)
        usleep(1000);
    for (int i = 0; i < 30; i++)
        usleep(10000);
    printf("%d signals\n", signals);
}

static void say_pid(void) {
    printf("pid %d.\n", getpid());
}

static void echo_line(void) {
    char line[100];
    CHECK(fgets(line, sizeof line, stdin));
    printf("read <%.*s>\n", (int)strcspn(line, "\n"), line);
}

// Gives up after a minute, so that a failed test leaves nothing behind.
static void await_file(void) {
    for (int i = 0; access("go", F_OK) != 0; i++) {
        CHECK(i < 6000);
        usleep(10000);
    }
}

static void daemonise(void) {
    CHECK(daemon(1, 0) == 0);
    closefrom(3);
}

// A new process that loads new code needs the recorder.
static void run_child(void) {
    pid_t child = fork();
    if (child == 0)
        _exit(execl("/proc/self/exe", "obedient", "work", NULL));
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*act)(void);
    } actions[] = {
        {"work", work},        {"catch", catch_signals}, {"signal", await_signal},
        {"pid", say_pid},      {"echo", echo_line},      {"go", await_file},
        {"daemon", daemonise}, {"child", run_child},
    };
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); // lets gdb and tare attach under Yama
    setlinebuf(stdout);
    for (int i = 1; i < argc; i++)
        for (size_t j = 0; j < sizeof actions / sizeof *actions; j++)
            if (strcmp(argv[i], actions[j].name) == 0)
                actions[j].act();
    printf("%ld steps\n", steps);
    return 0;
}
