// Dies in the way that its argument names.
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static int *volatile nowhere;
static volatile int zero, result;

__attribute__((noipa)) static void *fall(void *how) {
    if (strcmp(how, "abort") == 0)
        abort();
    if (strcmp(how, "term") == 0 || strcmp(how, "sent") == 0)
        raise(strcmp(how, "term") == 0 ? SIGTERM : SIGSEGV);
    if (strcmp(how, "divide") == 0)
        result /= zero; // NOLINT(clang-analyzer-core.DivideZero)
    result = *nowhere;  // NOLINT(clang-analyzer-core.NullDereference)
    return NULL;
}

// It is called through a pointer, so a jump to a stub takes the place of its first instruction.
__attribute__((noipa)) static int load(const int *place) {
    return *place * 1000 + 1; // NOLINT(clang-analyzer-core.NullDereference)
}

static int (*volatile loader)(const int *) = load;

int main(int count, char **words) {
    pthread_t thread;
    if (strcmp(words[count - 1], "stub") == 0)
        return loader(nowhere) + 1;
    if (strcmp(words[count - 1], "thread") == 0 && !pthread_create(&thread, NULL, fall, ""))
        pthread_join(thread, NULL);
    return !fall(words[count - 1]);
}
