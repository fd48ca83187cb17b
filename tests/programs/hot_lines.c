// Spends its time in known shares. Each argument is a step.
#include "../cases/parts/case.h"

#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

enum { ROUNDS = 100, TURNS = 400000 };

// One statement, so that all of its time falls on one line.
#define SPIN(turns)                                                                                \
    ({                                                                                             \
        long left = (turns), value = 3;                                                            \
        __asm__ volatile(".p2align 6; 1: imul %1, %1; dec %0; jnz 1b" : "+r"(left), "+r"(value));  \
    })

static inline __attribute__((always_inline)) void inner(void) {
    SPIN(2L * TURNS); // the inlined line
}

static inline __attribute__((always_inline)) void outer(void) {
    inner();
}

__attribute__((noinline)) static void heavy(void) {
    SPIN(TURNS); // the plain line
    outer();
}

__attribute__((noinline)) static void light(void) {
    SPIN(TURNS);
}

static void work(void) {
    for (int round = 0; round < ROUNDS; round++) {
        heavy();
        light();
    }
}

static void *helper(void *unused) {
    prctl(PR_SET_NAME, "helper");
    for (int round = 0; round < 8 * ROUNDS; round++)
        light();
    return unused;
}

static void nap(long milliseconds) {
    CHECK(nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL) == 0);
}

static void work_in_bursts(void) {
    for (int round = 0; round < 4 * ROUNDS; round++) {
        heavy();
        nap(1);
    }
}

int main(int argc, char **argv) {
    for (char **step = argv + 1; step < argv + argc; step++) {
        pthread_t thread;
        if (strcmp(*step, "work") == 0) {
            work();
        } else if (strcmp(*step, "bursts") == 0) {
            work_in_bursts();
        } else if (strcmp(*step, "thread") == 0) {
            CHECK(pthread_create(&thread, NULL, helper, NULL) == 0);
            CHECK(pthread_join(thread, NULL) == 0);
        } else if (strcmp(*step, "sleep") == 0) {
            nap(300);
        } else if (strcmp(*step, "fork") == 0) {
            if (fork())
                return wait(NULL) < 0;
        } else if (strcmp(*step, "exec") == 0) {
            return execv(step[1], step + 1);
        } else if (strcmp(*step, "until-go") == 0) {
            while (access("go", F_OK) != 0)
                work();
        }
    }
    return 0;
}
