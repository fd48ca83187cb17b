#include "base/output_name.h"

#include "base/vec.h"

#include <string.h>
#include <sys/utsname.h>
#include <time.h>

// An empty value would give every rank the same file, so it counts as unset.
static char *variable(const char **at, const char *pattern, struct error *error) {
    const char *start = *at + strlen("%q{"), *end = strchr(start, '}');
    if (!end) {
        fail(error, "the output name %s lacks a '}'; write %%q{NAME}", pattern);
        return NULL;
    }
    *at = end + 1;
    char *name = text_of("%.*s", (int)(end - start), start);
    const char *value = getenv(name);
    bool set = (value && *value) ||
               fail(error, "the output name %s needs the variable %s; set it", pattern, name);
    free(name);
    return set ? text_of("%s", value) : NULL;
}

// Sorts as it reads: 20240501T093000.250Z.
static char *time_now(void) {
    struct timespec now;
    char seconds[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(seconds, sizeof seconds, "%Y%m%dT%H%M%S", gmtime_r(&now.tv_sec, &(struct tm){0}));
    return text_of("%s.%03ldZ", seconds, now.tv_nsec / 1000000);
}

// NULL for a letter that stands for nothing.
static char *meaning_of(char letter, pid_t pid) {
    struct utsname system;
    switch (letter) {
    case 'p':
        return text_of("%d", pid);
    case 'h':
        uname(&system);
        return text_of("%s", system.nodename);
    case 't':
        return time_now();
    case '%':
        return text_of("%%");
    default:
        return NULL;
    }
}

// What the pattern's next piece stands for. Moves `at` past it.
static char *next_piece(const char **at, const char *pattern, pid_t pid, struct error *error) {
    const char *piece = *at;
    if (!strncmp(piece, "%q{", strlen("%q{")))
        return variable(at, pattern, error);
    char *meaning = piece[0] == '%' ? meaning_of(piece[1], pid) : NULL;
    if (meaning) {
        *at += 2;
        return meaning;
    }
    *at = strchrnul(piece + 1, '%');
    return text_of("%.*s", (int)(*at - piece), piece);
}

char *output_name(const char *pattern, pid_t pid, struct error *error) {
    char *name = zeroed(1, 1);
    for (const char *at = pattern; name && *at;) {
        char *piece = next_piece(&at, pattern, pid, error);
        char *longer = piece ? text_of("%s%s", name, piece) : NULL;
        free(piece);
        free(name);
        name = longer;
    }
    return name;
}
