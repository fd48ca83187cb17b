// A signal sent to `tare run` alone is passed on; one sent to the whole job has reached the program
// already. The kernel does not say which it was, so a witness in the same job is asked whether it
// got the signal too.
#include "record/launch/relay.h"

#include "base/descriptors.h"
#include "base/file.h"

#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static sigset_t only(int number) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

void relay_begin(struct relay *relay) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &relay->mask_before);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &relay->child_before);
    relay->signals = signalfd(-1, &all, SFD_CLOEXEC);
    relay->witness = -1;
}

void relay_restore(const struct relay *relay) {
    sigaction(SIGCHLD, &relay->child_before, NULL);
    sigprocmask(SIG_SETMASK, &relay->mask_before, NULL);
}

static _Noreturn void bear_witness(int socket) {
    prctl(PR_SET_NAME, "tare-witness");
    close_all_but(&socket, 1);
    for (int number; read(socket, &number, sizeof number) == sizeof number;) {
        sigset_t set = only(number);
        bool received = sigtimedwait(&set, NULL, &(struct timespec){0}) == number;
        write_all(socket, &received, sizeof received);
    }
    _exit(0);
}

void relay_watch(struct relay *relay) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    if ((relay->witness_pid = fork()) == 0)
        bear_witness(ends[1]);
    close(ends[1]);
    relay->witness = ends[0];
}

static bool reached_whole_job(const struct relay *relay, int number) {
    bool received = false;
    return write_all(relay->witness, &number, sizeof number) &&
           read(relay->witness, &received, sizeof received) > 0 && received;
}

// The shell must see the job stop. It then continues all of it.
static void stop_too(int number) {
    sigset_t set = only(number);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

static bool follow_program(pid_t program) {
    siginfo_t change = {0};
    waitid(P_PID, (id_t)program, &change, WSTOPPED | WNOHANG);
    if (change.si_pid && change.si_status != SIGSTOP)
        stop_too(change.si_status);
    change.si_pid = 0;
    waitid(P_PID, (id_t)program, &change, WEXITED | WNOHANG | WNOWAIT);
    return change.si_pid;
}

bool relay_handle(const struct relay *relay, pid_t program) {
    struct signalfd_siginfo signal;
    if (read(relay->signals, &signal, sizeof signal) != sizeof signal)
        return false;
    int number = (int)signal.ssi_signo;
    if (number == SIGCHLD)
        return follow_program(program);
    bool ours = (pid_t)signal.ssi_pid == getpid() || (pid_t)signal.ssi_pid == program;
    bool from_terminal = signal.ssi_code == SI_KERNEL && relay->witness < 0;
    if (!reached_whole_job(relay, number) && !from_terminal && !ours)
        kill(program, number);
    return false;
}

bool relay_is_interrupted(const struct relay *relay) {
    struct signalfd_siginfo signal;
    return read(relay->signals, &signal, sizeof signal) == sizeof signal &&
           (signal.ssi_signo == SIGINT || signal.ssi_signo == SIGTERM ||
            signal.ssi_signo == SIGHUP);
}

void relay_end(const struct relay *relay) {
    close(relay->signals);
    close(relay->witness);
    if (relay->witness_pid > 0)
        waitpid(relay->witness_pid, NULL, 0);
}
