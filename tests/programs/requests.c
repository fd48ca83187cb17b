// Of many requests, one is slow because it does much, and a slower one because it sleeps.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noipa))

enum { REQUESTS = 12, BUSY = 4, FAILING = 7, SLEEPY = 8, KEYS = 5000, PAGE = 4096 };

static volatile int sink;
static jmp_buf recovery;

APART static void visit(void) {
    sink++;
}

APART static void lookup(int keys) {
    while (keys--)
        visit();
    sink++;
}

APART static void flush(void) {
    usleep(100000);
    sink++;
}

APART static void reply(void) {
    visit();
    sink++;
}

APART static void serve(int number, const char *query) {
    lookup(number == BUSY ? KEYS : 1);
    if (number == FAILING)
        longjmp(recovery, 1);
    if (*query == 'C')
        flush();
    reply(); // by a jump
}

APART static void dispatch(int number, const char *query) {
    serve(number, query); // by a jump
}

APART static void serve_all(void) {
    for (volatile int number = 0; number < REQUESTS; number++)
        if (!setjmp(recovery))
            dispatch(number, number == SLEEPY ? "COMMIT" : "SELECT 1");
}

APART static void take_all_kinds(signed char tiny, double real, const char *bad, const char *edge,
                                 float single, const char *lengthy, bool flag, const char *hostile,
                                 unsigned long huge, int last) {
    sink +=
        tiny + (int)real + !bad + !edge + (int)single + !lengthy + flag + !hostile + !huge + last;
}

static void give_all_kinds(void) {
    static char lengthy[2000];
    char *pages =
        mmap(NULL, 2UL * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + PAGE, PAGE, PROT_NONE);
    memset(lengthy, 'x', sizeof lengthy - 1);
    take_all_kinds(-3, 2.5, pages + PAGE,
                   memcpy(pages + PAGE - sizeof "edge", "edge", sizeof "edge"), 0.25F, lengthy,
                   true, "\033[2J</script>", -1UL, -7);
}

static void enter_sandbox(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_process_vm_readv, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}) != 0)
        _exit(1);
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "serve") == 0)
            serve_all();
        if (strcmp(argv[i], "kinds") == 0)
            give_all_kinds();
        if (strcmp(argv[i], "sandbox") == 0)
            enter_sandbox();
        if (strcmp(argv[i], "exec") == 0)
            execv(argv[0], argv + i);
        if (strcmp(argv[i], "flood") == 0)
            lookup(100000);
        if (strcmp(argv[i], "child") == 0 && fork() == 0) {
            serve_all();
            _exit(0);
        }
        wait(NULL);
    }
}
