"""Writes random programs that keep their own calling-context tree, and print it.

A caller does the counting, so that the functions themselves can be any shape, down to a bare
return. Usage: generator.py SEED
"""
import random
import sys

PRELUDE = r"""
#include <alloca.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __clang__
#define FUNCTION __attribute__((noinline))
#else
#define FUNCTION __attribute__((noipa))
#endif
#define BARRIER() __asm__ volatile("" ::: "memory")

typedef unsigned long word;
struct node { word calls; struct node *child[COUNT]; };
typedef word function(struct node *at, word x);
static __thread struct node *spare;
static __thread long fuel;

static inline __attribute__((always_inline)) struct node *enter(struct node *at, word callee) {
    if (!at->child[callee])
        at->child[callee] = spare++;
    at->child[callee]->calls++;
    return at->child[callee];
}

#ifdef __cplusplus
#define ESCAPE() throw 1
#define GUARDED(call) try { x = call; } catch (int) { x = 77; }
extern "C" {
#else
static __thread jmp_buf *catcher;
#define ESCAPE() longjmp(*catcher, 1)
#define GUARDED(call) { jmp_buf here, *volatile outer = catcher; catcher = &here; \
                        if (!setjmp(here)) x = call; else x = 77; catcher = outer; }
#endif
"""

ENDING = r"""
FUNCTION word one_round(struct node *at, word x) {
    fuel = 60;
    GUARDED(table[x % 3](enter(at, x % 3), x * 0x9e3779b97f4a7c15 >> 20))
    BARRIER();
    return x;
}

FUNCTION void *thread_main(void *start) {
    struct node *root = (struct node *)calloc(200000, sizeof *root);
    word sum = 0;
    spare = root + 1;
    for (word x = (word)start; x < (word)start + 200; x++)
        sum += one_round(root, x);
    flockfile(stdout);
    printf("tree %lu\n", sum);
    for (struct node *at = root; at < spare; at++)
        for (int i = 0; i < COUNT; i++)
            if (at->child[i])
                printf("%ld %ld f%d %lu\n", at - root, at->child[i] - root, i, at->child[i]->calls);
    funlockfile(stdout);
    return NULL;
}
#ifdef __cplusplus
}
#endif

int main(void) {
    pthread_t thread;
    if (THREADED && pthread_create(&thread, NULL, thread_main, (void *)1000))
        return 1;
    thread_main(NULL);
    return THREADED && pthread_join(thread, NULL);
}
"""


class Program:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.count = self.random.randint(8, 24)
        self.tail_calls = seed % 2 == 1
        self.recursion, self.escapes, self.threaded, self.cpp = (self.chance(0.5) for _ in range(4))
        self.current = 0
        self.name = "generated.cpp" if self.cpp else "generated.c"
        names = [f"f{i}" for i in range(self.count)]
        self.source = "\n".join([
            f"enum {{ COUNT = {self.count}, THREADED = {int(self.threaded)} }};",
            PRELUDE,
            f"function {', '.join(names)};",
            f"static function *volatile table[] = {{{', '.join(names)}}};",
            *map(self.function, range(self.count)),
            ENDING])

    def chance(self, probability):
        return self.random.random() < probability

    def condition(self):
        return f"(x >> {self.random.randrange(8)}) % {self.random.randint(2, 5)} == 0"

    def arithmetic(self):
        number = self.random.randrange(1, 1 << self.random.choice([4, 30]))
        return self.random.choice([f"x += {number};", f"x ^= x >> 3 ^ {number};", "x = ~x;",
                                   f"x = x * {number | 1} + 1;"])

    def call(self, tail=False):
        """A function never jumps to itself, which would be a loop and no call."""
        first = 0 if self.recursion and self.chance(0.3) else self.current + 1
        callees = [i for i in range(first, self.count) if not (tail and i == self.current)]
        callees += [i for i in callees if 0 < i - self.current < 4] * 3  # makes paths longer
        a, b = self.random.choice(callees), self.random.choice(callees)
        if self.chance(0.7):
            return f"f{a}(enter(at, {a}), x)"
        return f"table[x & 4 ? {a} : {b}](enter(at, x & 4 ? {a} : {b}), x)"

    def plain_call(self):
        return f"x += {self.call()}; BARRIER();"

    def leave(self):
        if self.tail_calls and self.chance(0.7):
            return f"return {self.call(tail=True)};"
        return "return x;"

    def block(self, depth):
        statements = [self.statement(depth + 1) for _ in range(self.random.randint(1, 3))]
        return "{ " + " ".join(statements) + " }"

    def switch(self, depth):
        size = self.random.randint(5, 9)
        arms = [f"case {i}: {self.statement(depth + 1)} {self.random.choice(['break;', ''])}"
                for i in range(size)]
        return f"switch (x % {size}) {{ {' '.join(arms)} }}"

    def statement(self, depth):
        kinds = [
            self.arithmetic,
            *[self.plain_call] * 3,
            lambda: f"if ({self.condition()}) {self.leave()}",
            lambda: 'x += strtoul("12", NULL, 8 + x % 3);',
        ]
        if self.escapes:
            kinds += [lambda: f"if (x % 13 == {self.random.randrange(13)}) ESCAPE();",
                      lambda: f"GUARDED({self.call()}) BARRIER();"]
        if depth < 2:
            kinds += [
                lambda: f"if ({self.condition()}) {self.block(depth)} else {self.block(depth)}",
                lambda: f"if (__builtin_expect({self.condition()}, 0)) {self.block(depth)}",
                lambda: f"for (volatile word i = x % 3; i; i = i - 1) {self.block(depth)}",
                lambda: self.switch(depth),
                lambda: "*(volatile char *)alloca(1 + x % 500) = 0;",
            ]
        return self.random.choice(kinds)()

    def computed_goto(self):
        return ("static void *const labels[] = {&&a, &&b, &&c}; goto *labels[x % 3];\n"
                f"a: {self.arithmetic()} b: {self.plain_call()} c:")

    def leaf(self):
        return self.random.choice(["", self.arithmetic(), "do x /= 3; while (x % 4);",
                                   f"if ({self.condition()}) return 5; {self.arithmetic()}"])

    def body(self):
        if self.current == self.count - 1 or (self.current > 2 and self.chance(0.25)):
            return [self.leaf(), "return x;"]
        lines = [self.plain_call(), *(self.statement(0) for _ in range(self.random.randint(0, 4)))]
        self.random.shuffle(lines)
        if not self.escapes and self.chance(0.15):
            lines.append(self.computed_goto())
        return ["if (--fuel < 0) return x;", *lines, self.leave()]

    def function(self, index):
        self.current = index
        cold = "__attribute__((cold)) " if self.chance(0.1) else ""
        lines = "\n    ".join(["BARRIER();", *self.body()])
        return f"{cold}FUNCTION word f{index}(struct node *at, word x) {{\n    {lines}\n}}\n"


if __name__ == "__main__":
    print(Program(int(sys.argv[1])).source)
