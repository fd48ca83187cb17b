// Has a wild pointer: it writes seeded noise over the memory that it shares with the recorder.
// Usage: scribbler SEED
#include "../cases/parts/case.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum { PAGE = 4096, MOST_PAGES = 4096 };

static uint32_t *pages[MOST_PAGES];
static size_t page_count;

// Only pages in use: the rest of a mapping may be gigabytes.
NOINLINE void find_pages(char *start, const char *end) {
    static unsigned char resident[1 << 16];
    for (size_t size; start < end; start += size) {
        size = (size_t)(end - start) < sizeof resident * PAGE ? (size_t)(end - start)
                                                              : sizeof resident * PAGE;
        CHECK(mincore(start, size, resident) == 0);
        for (size_t i = 0; i < size / PAGE && page_count < MOST_PAGES; i++)
            if (resident[i])
                pages[page_count++] = (uint32_t *)(start + i * PAGE);
    }
}

int main(int argc, char **argv) {
    char line[512];
    FILE *maps = fopen("/proc/self/maps", "r");
    CHECK(argc == 2 && maps);
    while (fgets(line, sizeof line, maps)) {
        char *rest, *start = (char *)strtoul(line, &rest, 16);
        if (strstr(line, " rw-s "))
            find_pages(start, (char *)strtoul(rest + 1, NULL, 16));
    }
    CHECK(page_count > 0);

    // From here on it makes no call, since its probes may now do anything.
    uint64_t noise = strtoul(argv[1], NULL, 10), rarity = 1 + noise % 4 * 8;
    for (size_t i = 0; i < page_count * (PAGE / sizeof **pages); i++) {
        noise = noise * 6364136223846793005u + 1442695040888963407u;
        uint32_t *word = &pages[i / (PAGE / sizeof **pages)][i % (PAGE / sizeof **pages)];
        if (*word && (noise >> 20) % rarity == 0)
            *word = (uint32_t)(noise >> 32) >> (noise >> 27) % 32;
    }
    for (volatile int i = 0; i < 20000000; i++)
        continue;
    __asm__ volatile("syscall" : : "a"(SYS_exit_group), "D"(42));
}
