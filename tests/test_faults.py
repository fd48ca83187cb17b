"""A program's own handlers of faults, and its sanitizers, see what they would see alone."""
import re
from pathlib import Path

import pytest
from harness import build_text, calls, record, run
from residents import attached, running

# A load that may fail is listed with its remedy, as in Linux. Nothing describes the remedy's code.
SAFE_LOADS = r"""
    #define _GNU_SOURCE
    #include <signal.h>
    #include <stdio.h>
    #include <sys/mman.h>
    #include <unistd.h>
    struct remedy { int load, fix; };
    extern struct remedy __start_remedies[], __stop_remedies[];
    #define LOAD(place) ({ int value; __asm__ volatile("1: mov (%1), %0; 2:;" \
        ".pushsection .text.fixes, \"ax\"; 3: mov $-1, %0; jmp 2b; .popsection;" \
        ".pushsection remedies, \"a\"; .long 1b - ., 3b - .; .popsection" \
        : "=r"(value) : "r"(place)); value; })
    volatile int sink;
    __attribute__((noipa)) int first(int *place) { return LOAD(place) * 3 + sink; }
    __attribute__((noipa)) int later(int *place) { sink++, sink--; return LOAD(place) * 3; }
    void on_fault(int number, siginfo_t *fault, void *context) {
        greg_t *counter = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
        for (struct remedy *each = __start_remedies; each < __stop_remedies; each++)
            if ((long)&each->load + each->load == *counter) {
                *counter = (long)&each->fix + each->fix;
                return;
            }
        _exit(9);
    }
    int main(void) {
        struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, known;
        int good = 4, *guard = mmap(0, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        sigaction(SIGSEGV, &action, 0);
        do {
            sigaction(SIGSEGV, 0, &known);
            dprintf(1, "%d %d %d %d %d\n", first(&good), first(0), later(0), later(guard),
                    known.sa_sigaction == on_fault);
        } while (getchar() != EOF);
    }"""
ANSWER = "12 -3 -3 -3 1\n"


def test_a_table_of_loads_that_may_fail():
    assert record(build_text(SAFE_LOADS), input="").stdout == ANSWER
    assert calls().items() >= {"first": 2, "later": 2, "on_fault": 3}.items()


def test_a_handler_from_before_an_attachment_works_during_and_after_it():
    def answer():
        print(file=process.stdin, flush=True)
        return process.stdout.readline()
    with running(build_text(SAFE_LOADS)) as process:
        assert process.stdout.readline() == ANSWER
        for _ in range(2):
            with attached(process.pid):
                assert answer() == ANSWER
            assert answer() == ANSWER
    assert calls().items() >= {"first": 2, "later": 2, "on_fault": 3}.items()


# The instruction's place has been taken by a jump to its probe.
def test_a_handler_that_emulates_finds_the_instruction():
    program = build_text(r"""
        #define _GNU_SOURCE
        #include <signal.h>
        #include <sys/mman.h>
        #include <unistd.h>
        __asm__(".text; .type device, @function; device: mov (%rdi), %eax; inc %eax; inc %eax; ret;"
                ".size device, . - device");
        int device(int *);
        void on_fault(int number, siginfo_t *fault, void *context) {
            greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
            if (*(unsigned short *)registers[REG_RIP] != 0x078b)
                _exit(9);
            registers[REG_RAX] = 40;
            registers[REG_RIP] += 2;
        }
        int main(void) {
            struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
            sigaction(SIGSEGV, &action, 0);
            return device(mmap(0, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) != 42;
        }""")
    record(program)
    assert calls()["device"] == 1


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_address_sanitizer_names_the_place_of_a_crash(compiler):
    Path("crash.c").write_text("""__attribute__((noinline)) int get(int *place) { return *place; }
        int *volatile nowhere;
        int main(void) { return get(nowhere) + 1; }""")
    run(compiler, "-g", "-O2", "-fsanitize=address", "crash.c", "-o", "crash")
    for result in run("./crash", status=1), record("./crash", status=1):
        assert re.findall(r"#[01] 0x\w+ in (\w+)", result.stderr) == ["get", "main"]


# It stops the threads from a task that starts on a stack of its own, by an inline system call.
def test_leak_sanitizer_checks_a_program_with_threads():
    program = build_text("""#include <pthread.h>
        #include <stdlib.h>
        void *work(void *unused) { return malloc(77); }
        int main(void) {
            pthread_t thread;
            pthread_create(&thread, 0, work, 0);
            void *block;
            pthread_join(thread, &block);
            free(block);
        }""", "-fsanitize=address")
    record(program)
    assert calls()["work"] == 1
