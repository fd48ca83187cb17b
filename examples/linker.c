// A toy linker that reports its own phases and counters, as `mold --perf --stats` does.
//
//     cc -O2 -pthread linker.c -ltare && ./a.out --perf
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <tare.h>

enum { FILES = 4, SYMBOLS_PER_FILE = 200000, SYMBOLS = FILES * SYMBOLS_PER_FILE };

static uint32_t symbols[SYMBOLS];

struct input {
    pthread_t reader;
    uint32_t *symbols;
    tare_span parent;
};

static void *parse_file(void *argument) {
    struct input *input = argument;
    TARE_PHASE_AS(parsing, "parse file", input->parent); // under a phase of the main thread
    unsigned seed = (unsigned)(input->symbols - symbols);
    for (int i = 0; i < SYMBOLS_PER_FILE; i++) {
        input->symbols[i] = (uint32_t)rand_r(&seed) % SYMBOLS;
        TARE_COUNT("symbols", 1);
    }
    return NULL;
}

static void read_inputs(void) {
    TARE_PHASE_AS(reading, "read inputs", 0);
    struct input inputs[FILES];
    for (size_t i = 0; i < FILES; i++) {
        inputs[i] = (struct input){.symbols = symbols + i * SYMBOLS_PER_FILE, .parent = reading};
        if (pthread_create(&inputs[i].reader, NULL, parse_file, &inputs[i]) != 0)
            abort();
    }
    for (size_t i = 0; i < FILES; i++)
        pthread_join(inputs[i].reader, NULL);
}

static int by_number(const void *first, const void *second) {
    const uint32_t *a = first, *b = second;
    return (*a > *b) - (*a < *b);
}

static void resolve_symbols(void) {
    TARE_PHASE("resolve symbols");
    TARE_PHASE_AS(sorting, "sort", 0);
    qsort(symbols, SYMBOLS, sizeof *symbols, by_number);
    tare_end(sorting);

    TARE_PHASE("find duplicates");
    for (int i = 1; i < SYMBOLS; i++)
        if (symbols[i] == symbols[i - 1])
            TARE_COUNT("duplicates", 1);
}

static int write_output(void) {
    TARE_PHASE("write output");
    FILE *out = tmpfile();
    if (!out)
        return 1;
    size_t written = fwrite(symbols, 1, sizeof symbols, out);
    TARE_COUNT("bytes written", written);
    return fclose(out) != 0 || written != sizeof symbols;
}

int main(int count, char **arguments) {
    int perf = count > 1 && strcmp(arguments[1], "--perf") == 0;
    if (perf)
        tare_start();
    TARE_PHASE("all"); // still open when the table is printed, and counted up to then
    read_inputs();
    resolve_symbols();
    int status = write_output();
    if (perf)
        tare_print(stdout, TARE_SCOPES | TARE_COUNTERS);
    return status;
}
