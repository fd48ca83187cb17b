// Spends its time in a function that it generates. Its argument is the text of the perf map, where
// %lx stands for that function's address. Prints the map's path.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

// push rbp; mov rbp, rsp; 1: dec rdi; jnz 1b; pop rbp; ret
static const unsigned char COUNT_DOWN[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
                                           0xcf, 0x75, 0xfb, 0x5d, 0xc3};

__attribute__((noipa)) static void interpret(void (*compiled)(long)) {
    while (clock() < CLOCKS_PER_SEC / 4)
        compiled(5000000);
}

int main(int count, char **words) {
    void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, COUNT_DOWN, sizeof COUNT_DOWN);
    mprotect(page, 4096, PROT_READ | PROT_EXEC);
    interpret((void (*)(long))page);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w"); // at exit, as the JVM does
    fprintf(map, words[count - 1], page, page, page);
    return fclose(map) || puts(path) < 0;
}
