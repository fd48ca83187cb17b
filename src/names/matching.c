#include "names/matching.h"

#include "names/names.h"

#include <fnmatch.h>
#include <string.h>

bool text_matches(const char *pattern, const char *text) {
    return text && (strcmp(pattern, text) == 0 || fnmatch(pattern, text, 0) == 0);
}

static void remove_all(char *text, const char *part) {
    size_t length = strlen(part);
    while ((text = strstr(text, part)))
        memmove(text, text + length, strlen(text + length) + 1);
}

bool name_matches(const char *pattern, const char *symbol) {
    char *full = name_demangled(symbol), *brief = name_brief(symbol);
    bool matches = text_matches(pattern, symbol) || text_matches(pattern, full) ||
                   text_matches(pattern, brief);
    remove_all(brief, "<…>");
    char *plain = symbol_without_suffix(symbol);
    matches |= text_matches(pattern, brief) || text_matches(pattern, plain);
    free(plain);
    free(full);
    free(brief);
    return matches;
}

bool globs_match_symbol(struct globs globs, const char *symbol) {
    for (size_t i = 0; symbol && i < globs.count; i++)
        if (name_matches(globs.items[i], symbol))
            return true;
    return false;
}
