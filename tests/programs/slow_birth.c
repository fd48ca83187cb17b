// Holds a thread inside pthread_create, with the new thread's storage made but the thread not yet
// started, until a while after tare's runtime has been loaded. Then it works until its input ends.
#include "../cases/parts/case.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <x86intrin.h>

enum { TRAP_FLAG = 0x100, SYSCALL_OPCODE = 0x050f };

static volatile long steps;

static int has_runtime(void) {
    static char text[1 << 16];
    int file = open("/proc/self/maps", O_RDONLY);
    size_t size = 0;
    for (ssize_t got; (got = read(file, text + size, sizeof text - size)) > 0;)
        size += (size_t)got;
    close(file);
    return memmem(text, size, "tare-runtime", strlen("tare-runtime")) != NULL;
}

static void on_step(int number, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (*(const unsigned short *)registers[REG_RIP] != SYSCALL_OPCODE ||
        (registers[REG_RAX] != SYS_rt_sigprocmask && registers[REG_RAX] != SYS_clone))
        return;
    registers[REG_EFL] &= ~TRAP_FLAG;
    CHECK(number == info->si_signo && write(STDOUT_FILENO, "held\n", 5) == 5);
    while (!has_runtime())
        usleep(10000);
    usleep(300000);
}

NOINLINE void step(void) {
    steps++;
}

static void *work(void *unused) {
    for (;; usleep(1000))
        step();
    return unused;
}

static void *give_birth(void *unused) {
    pthread_t thread;
    __writeeflags(__readeflags() | TRAP_FLAG);
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
    return unused;
}

int main(void) {
    pthread_t thread;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
    CHECK(pthread_create(&thread, NULL, give_birth, NULL) == 0);
    return getchar() != EOF;
}
