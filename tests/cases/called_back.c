// Calls arrive from code that has no probes: the C library's, and code generated at run time.
// exit: 0
// path: main;sort;qsort 1
// path: main;through_generated_code;called_back 100
#include "parts/case.h"

#include <string.h>
#include <sys/mman.h>

static volatile long comparisons, callbacks;

NOINLINE int compare(const void *a, const void *b) {
    comparisons++;
    return *(const int *)a - *(const int *)b;
}

NOINLINE void sort(void) {
    int values[100];
    for (int i = 0; i < 100; i++)
        values[i] = i * 37 % 100;
    qsort(values, 100, sizeof *values, compare);
    CHECK(values[0] == 0 && values[99] == 99);
}

NOINLINE void called_back(void) {
    callbacks++;
}

NOINLINE void through_generated_code(void) {
    static const unsigned char code[] = {0x50, 0xff, 0xd7, 0x58,
                                         0xc3}; // push, call *%rdi, pop, ret
    void *page = mmap(NULL, sizeof code, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    CHECK(mprotect(page, sizeof code, PROT_READ | PROT_EXEC) == 0);
    for (int i = 0; i < 100; i++)
        ((void (*)(void (*)(void)))page)(called_back);
}

int main(void) {
    sort();
    through_generated_code();
    printf("path: sort;qsort;compare %ld\n", comparisons);
    return 0;
}
