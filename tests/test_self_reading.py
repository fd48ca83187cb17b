"""Code that a program copies, decodes or recognises by its address is left as it is."""
from pathlib import Path

import pytest
from harness import build_text, calls, record, report, run
from residents import attached, running

PRELUDE = r"""
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#define BEGIN(name) ".text; .p2align 4; .type " #name ", @function; " #name ": .cfi_startproc;"
#define END(name) ".cfi_endproc; .size " #name ", . - " #name "; " #name "_end: int3; .p2align 4;"
#define LOCAL extern __attribute__((visibility("hidden")))
__attribute__((noipa)) int ordinary(int x) { return x + 1; }
__attribute__((noipa)) char *new_page(void) {
    return mmap(0, 8192, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}
__attribute__((noipa)) char *copied(const char *start, const char *end) {
    return memcpy(new_page(), start, end - start);
}
__asm__(BEGIN(seven) "mov $3, %eax; add $4, %eax; ret;" END(seven));
LOCAL char seven[], seven_end[];
typedef int function(void);
"""
READERS = {
    "end-in-code": "printf(\"%d\", ((function *)copied(seven, seven_end))());",
    "end-in-data": """static const char *volatile range[] = {seven, seven_end};
        printf("%d", ((function *)copied(range[0], range[1]))());""",
    "memcpy": """volatile size_t size = 9;
        printf("%d", ((function *)memcpy(new_page(), seven, size))());""",
    "checksum": """unsigned sum = 0;
        for (volatile char *at = seven; *at != (char)0xc3; at++) sum = sum * 31 + *at;
        printf("%u", sum);""",
    "data-beside-the-copy": """
        __asm__(".pushsection .text.stub;" BEGIN(stub) "jmp *stub + 4096(%rip);" END(stub)
                ".fill 8192, 1, 0xcc; .popsection");
        LOCAL char stub[];
        const char *volatile start = stub;
        char *page = copied(start, start + 6);
        *(void **)(page + 4096) = ordinary;
        printf("%d", ((int (*)(int))page)(6));""",
}


def runs_unchanged(program):
    alone = run(program).stdout
    assert record(program).stdout == alone != ""
    assert calls()["ordinary"] >= 1


def reasons():
    return {entry["symbol"]: entry["reason"] for entry in report()["coverage"]["skipped"]}


@pytest.mark.parametrize("reader", READERS)
def test_code_that_is_read_is_not_patched(reader):
    runs_unchanged(build_text(PRELUDE + f"int main(void) {{ ordinary(0); {READERS[reader]} }}"))
    assert reasons().keys() & {"seven", "stub"}


SUMMED = PRELUDE + r"""
#define GUARDED __attribute__((noipa, section("guarded")))
GUARDED int first(int x) { return printf("%d ", x) + 1; }
GUARDED int second(int x) { return first(x) + first(x + 1); }
GUARDED int third(int x) { return second(x) * 3 + 1; }
extern unsigned char __start_guarded[], __stop_guarded[], __executable_start[], etext[];
static inline unsigned sum(const void *start, const void *end) {
    unsigned total = 0;
    for (const unsigned char *at = start; at < (unsigned char *)end; at++) total = total * 31 + *at;
    return total;
}
__attribute__((noipa)) unsigned sum_apart(const void *start, size_t size) {
    return sum(start, start + size);
}
"""


@pytest.mark.parametrize("checksum, spares_others", [
    ("sum(__start_guarded, __stop_guarded)", True),
    ("sum_apart(__start_guarded, __stop_guarded - __start_guarded)", True),
    ("sum_apart(second, 12)", True),
    ("sum_apart(first, (char *)third - (char *)first)", True),
    ("sum_apart(__executable_start, etext - __executable_start)", False)])
def test_a_checksum_of_code_stays_the_same(checksum, spares_others):
    program = build_text(
        SUMMED + f'int main(void) {{ third(ordinary(0)); printf("%x", {checksum}); }}')
    assert record(program).stdout == run(program).stdout
    assert "second" in reasons() and ("ordinary" not in reasons()) == spares_others


# As glibc's handler for cancellation does, from 2.41 on.
def test_a_function_whose_inner_addresses_are_known_is_not_moved():
    program = build_text(PRELUDE + r"""
        __asm__(BEGIN(guarded) "nop; mov (%rdi), %eax; after_load: nop; nop; ret;" END(guarded));
        LOCAL char after_load[];
        int guarded(int *);
        static void on_fault(int signal, siginfo_t *info, void *context) {
            greg_t *counter = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
            printf("%lld", (greg_t)after_load - *counter);
            *counter = (greg_t)after_load;
        }
        int main(void) {
            struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
            sigaction(SIGSEGV, &action, 0);
            guarded(0);
            ordinary(0);
        }""")
    runs_unchanged(program)
    assert "inside it" in reasons()["guarded"]


# As OCaml's handler for stack overflow does.
def test_a_fault_stays_in_the_range_that_its_program_has_registered():
    program = build_text(PRELUDE + r"""
        __asm__(BEGIN(first) "sub $8, %rsp; mov (%rdi), %edi; call ordinary; add $8, %rsp; ret;"
                END(first)
                BEGIN(last) "mov $1, %edi; jmp ordinary;" END(last));
        LOCAL int first(int *), last(void);
        LOCAL char last_end[];
        static void *volatile range[] = {first, last_end};
        static void on_fault(int signal, siginfo_t *info, void *context) {
            void *counter = (void *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
            dprintf(1, "%s", range[0] <= counter && counter < range[1] ? "ours" : "foreign");
            _exit(0);
        }
        int main(void) {
            struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
            sigaction(SIGSEGV, &action, 0);
            last();
            first(0);
        }""")
    runs_unchanged(program)
    assert (calls()["first"], calls()["last"]) == (1, 1)


@pytest.mark.parametrize("clock", ["sample", "ticks"])
def test_no_probe_is_what_overflows_the_stack_in_such_a_range(clock):
    program = build_text(PRELUDE + r"""
        __asm__(BEGIN(endless) "sub $8, %rsp; .cfi_def_cfa_offset 16; lea bounce(%rip), %rax;"
                "call *%rax; add $8, %rsp; ret;" END(endless)
                BEGIN(bounce) "lea endless(%rip), %rax; jmp *%rax;" END(bounce)
                BEGIN(other) "mov $1, %edi; jmp ordinary;" END(other));
        LOCAL int endless(void), other(void);
        LOCAL char other_end[];
        static void *volatile range[] = {endless, other_end};
        static void on_fault(int signal, siginfo_t *info, void *context) {
            void *counter = (void *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
            dprintf(1, "%s", range[0] <= counter && counter < range[1] ? "ours" : "foreign");
            _exit(0);
        }
        int main(void) {
            static char room[1 << 16];
            sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, 0);
            struct sigaction action = {.sa_sigaction = on_fault};
            action.sa_flags = SA_SIGINFO | SA_ONSTACK;
            sigaction(SIGSEGV, &action, 0);
            other();
            endless();
        }""")
    command = ["sh", "-c", "ulimit -s 1024; exec $0", program]
    assert record(*command, flags=["--clock", clock]).stdout == run(*command).stdout == "ours"
    assert calls()["endless"] > 50000
    assert report()["lost_events"] > 0


# As Mono's are.
def test_the_image_of_a_virtual_machine_is_not_patched():
    image = build_text(r"""
        .text
        .type method, @function
        method: mov $7, %eax; ret
        .size method, . - method
        .data
        .globl methods
        .type methods, @object
        methods: .quad method
        .size methods, 8
        .section .note.GNU-stack, ""
        """, "-shared", "-nostdlib", name="image.s", compiler="gcc")
    runs_unchanged(build_text(PRELUDE + r"""
        extern unsigned char *methods[];
        int main(void) { printf("%x", ordinary(*methods[0])); }""", image))
    assert "virtual machine" in reasons()["method"]


THROWER = r"""
#include <csignal>
#include <cstdio>
int sink, *volatile elsewhere = &sink;
// Some unwinders look up the byte before the one that faulted, so none of these begins with it.
__attribute__((noipa)) int load(volatile int *p) { asm volatile("nop"); return *p; }
int (*volatile by_pointer)(volatile int *) = load;
__attribute__((noipa)) void store(volatile int *p) {
    try { *(volatile int *)elsewhere = 1; *p = 1; } catch (int) { puts("in place"); }
}
int main() {
    struct sigaction action = {};
    action.sa_handler = [](int) { throw 1; };
    action.sa_flags = SA_NODEFER;
    sigaction(SIGSEGV, &action, nullptr);
    try { load(nullptr); } catch (int) { puts("direct"); }
    try { by_pointer(nullptr); } catch (int) { puts("indirect"); }
    store(nullptr);
}"""
# Both find unwind tables through dl_iterate_phdr, as an older libgcc does.
UNWINDERS = {"llvm": "libunwind.so.1", "nongnu": "libunwind.so.8"}


def unwinder_flags(unwinder):
    library = run("g++", f"-print-file-name={UNWINDERS[unwinder]}").stdout.strip()
    if not Path(library).is_absolute():
        pytest.skip(f"{library} is not installed")
    return ["-fnon-call-exceptions", "-Wl,--no-as-needed", library]


@pytest.mark.parametrize("unwinder", UNWINDERS)
def test_other_unwinders_throw_out_of_a_stub(unwinder):
    program = build_text(THROWER, *unwinder_flags(unwinder), name="thrower.cpp")
    assert record(program).stdout == run(program).stdout == "direct\nindirect\nin place\n"
    assert calls()["_Z4loadPVi"] == 2


BACKTRACER = r"""
#include <signal.h>
#include <stdio.h>
#include <unwind.h>
static _Unwind_Reason_Code count(struct _Unwind_Context *frame, void *frames) {
    ++*(int *)frames;
    return _URC_NO_REASON;
}
static void handler(int signal) {
    int frames = 0;
    _Unwind_Backtrace(count, &frames);
    printf("%d", frames);
}
int main(void) { signal(SIGUSR1, handler); return raise(SIGUSR1); }"""


@pytest.mark.parametrize("unwinder", UNWINDERS)
def test_other_unwinders_pass_a_signal_that_interrupted_no_stub(unwinder):
    program = build_text(BACKTRACER, *unwinder_flags(unwinder))
    assert int(record(program).stdout) == int(run(program).stdout) > 3


STEPPER = r"""
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <unwind.h>
static volatile int steps, lost, finished;
static void *volatile outermost;
static _Unwind_Reason_Code look(struct _Unwind_Context *frame, void *found) {
    *(int *)found |= (void *)_Unwind_GetIP(frame) == outermost;
    return _URC_NO_REASON;
}
static void step(int signal, siginfo_t *info, void *context) {
    int found = 0;
    _Unwind_Backtrace(look, &found);
    steps++, lost += !found;
    if (finished) ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~0x100;
}
static void start(int signal, siginfo_t *info, void *context) {
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] |= 0x100;
}
__attribute__((noipa)) int leaf(int x) { return x * 3 + 1; }
int (*volatile by_pointer)(int) = leaf;
__attribute__((noipa)) int middle(int x) { return leaf(x) + by_pointer(x); }
__attribute__((noipa)) void stepped(void) {
    outermost = __builtin_return_address(0);
    raise(SIGUSR1);
    middle(1);
    finished = 1;
}
int main(void) {
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = step, .sa_flags = SA_SIGINFO}, 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = start, .sa_flags = SA_SIGINFO}, 0);
    stepped();
    printf("%d %d", steps, lost);
}"""


# Each first call takes the slow path, so the steps go through the runtime as well. LLVM 14 cannot
# do this even alone: it applies the rules of the instruction before the interrupted one.
def test_a_backtrace_is_whole_from_every_instruction_of_a_probe():
    program = build_text(STEPPER, "-Wl,-z,now")
    steps_alone, lost_alone = map(int, run(program).stdout.split())
    steps, lost = map(int, record(program).stdout.split())
    assert (lost, lost_alone) == (0, 0)
    assert steps > steps_alone + 100


HOOKER = PRELUDE + r"""
#include <pthread.h>
#include <stdint.h>
#include <sys/prctl.h>
__attribute__((noipa)) int real(int x) { return printf("real %d\n", x) + x * 77; }
__attribute__((noipa)) int fake(int x) { return printf("fake %d\n", x) + x; }
void *volatile functions[] = {real, fake};
static void *spin(void *unused) { for (;;) ordinary(1); }
int main(void) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    pthread_create(&(pthread_t){0}, 0, spin, 0);
    char other[12] = {0x48, 0xb8, [10] = 0xff, 0xe0}, current[12];
    memcpy(other + 2, (void *)&functions[1], 8);
    for (int key; (key = getchar()) != EOF; fflush(stdout)) {
        if (key == 'w')
            mprotect((void *)((uintptr_t)functions[0] & -4096), 4096,
                     PROT_READ | PROT_WRITE | PROT_EXEC);
        if (key == 'x') {
            memcpy(current, functions[0], 12);
            memcpy(functions[0], other, 12);
            memcpy(other, current, 12);
        }
        if (key == '\n') real(1);
    }
}"""


def says(process, keys):
    print(keys, file=process.stdin, flush=True)
    return process.stdout.readline()[:4]


# Later runs have the patched code mapped from the plan's file.
def test_a_function_that_the_program_rewrites_runs_as_rewritten():
    for _ in range(5):
        result = record(build_text(HOOKER), input="\nwx\nwx\n")
        assert result.stdout == "real 1\nfake 1\nreal 1\n"
        assert calls()["real"] == 1
        assert "made its code writable" in str(report()["notes"])


# The jump comes from a library, which keeps its probes and has learnt the way into the function's.
def test_a_tail_call_reaches_a_function_as_rewritten():
    library = build_text("int hand_on(int x, int (*next)(int)) { return next(x); }",
                         "-shared", "-fPIC")
    source = HOOKER.replace(") real(1);", ") hand_on(1, functions[0]);")
    program = build_text("int hand_on(int, void *);\n" + source, "-Wl,--no-as-needed", library)
    assert record(program, input="\n\n\nwx\n").stdout == "real 1\n" * 3 + "fake 1\n"


def test_attaching_neither_undoes_nor_hinders_a_rewrite():
    with running(build_text(HOOKER)) as process:
        assert says(process, "") == "real"
        with attached(process.pid):
            assert says(process, "wx") == "fake"
        assert says(process, "") == "fake"
        assert says(process, "x") == "real"
        with attached(process.pid):
            assert says(process, "x") == "fake"
        assert "made its code writable" in str(report()["notes"])
