// A server with two workers. Each word of its input is a command, answered by "done".
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WORKERS = 2, REQUESTS = 100 };

static int workers[WORKERS + 1], worker_count;

__attribute__((noipa)) static int serve(int served) {
    return served + 1;
}

static void serve_all(void) {
    for (int served = 0; served < REQUESTS;)
        served = serve(served);
}

static void work(int socket) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (char byte = 0; write(socket, &byte, 1) == 1 && read(socket, &byte, 1) == 1;)
        serve_all();
    _exit(0);
}

static void await(int worker) {
    char byte;
    if (read(worker, &byte, 1) != 1)
        abort();
}

// `program` may be NULL.
static void add_worker(const char *program) {
    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    if (fork() == 0) {
        dup2(ends[1], STDIN_FILENO);
        if (program)
            execl(program, "worker", "--worker", NULL);
        work(STDIN_FILENO);
    }
    close(ends[1]);
    await(workers[worker_count++] = ends[0]);
}

static void *fork_for_ever(void *unused) {
    for (int status = 0; !status;) {
        pid_t child = fork();
        if (child == 0) {
            serve_all();
            if (getpid() % 2)
                execl("/bin/true", "true", NULL);
            _exit(0);
        }
        waitpid(child, &status, 0);
    }
    abort();
    return unused;
}

static void carry_out(const char *command, const char *self) {
    pthread_t thread;
    if (strcmp(command, "fork") == 0)
        add_worker(NULL);
    if (strcmp(command, "exec") == 0)
        add_worker(self);
    if (strcmp(command, "static") == 0)
        add_worker("./static");
    if (strcmp(command, "storm") == 0)
        pthread_create(&thread, NULL, fork_for_ever, NULL);
    for (int i = 0; i < worker_count && strcmp(command, "work") == 0; i++)
        if (write(workers[i], "", 1) == 1)
            await(workers[i]);
}

int main(int argc, char **argv) {
    if (argc > 1)
        work(STDIN_FILENO);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    setlinebuf(stdout);
    while (worker_count < WORKERS)
        add_worker(NULL);
    for (char command[32]; scanf("%31s", command) == 1; puts("done"))
        carry_out(command, *argv);
    _exit(0);
}
