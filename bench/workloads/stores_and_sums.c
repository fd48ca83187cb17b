/* Alternates stores that miss the cache with pure arithmetic. A sampler that watches from another
 * core sees each function's entry late, behind those stores, and gives the arithmetic too little.
 */
#include <stdio.h>
#include <stdlib.h>

enum { SIZE_BITS = 26 };

__attribute__((noipa)) unsigned long scatter(volatile char *bytes, unsigned long seed) {
    for (int i = 0; i < 8; i++) {
        seed = seed * 6364136223846793005u + 1442695040888963407u;
        bytes[seed >> (64 - SIZE_BITS)] = 1;
    }
    return seed;
}

__attribute__((noipa)) unsigned long square(unsigned long value) {
    for (int i = 0; i < 200; i++)
        value = value * value + 1;
    return value;
}

int main(int argc, char **argv) {
    long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 2000000;
    char *bytes = malloc(1 << SIZE_BITS);
    unsigned long seed = 1, value = 3;

    if (!bytes)
        return 1;
    for (long i = 0; i < rounds; i++) {
        seed = scatter(bytes, seed);
        value = square(value);
    }
    printf("%lu %lu\n", seed, value);
    free(bytes);
}
