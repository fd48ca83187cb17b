#include "base/vec.h"

#include <stdio.h>

static void *checked(void *memory) {
    if (!memory) {
        fputs("tare: out of memory\n", stderr);
        _Exit(2);
    }
    return memory;
}

void *vec_reserve(void *items, size_t *capacity, size_t wanted, size_t size) {
    if (items && wanted <= *capacity)
        return items;
    size_t grown = *capacity + *capacity / 2 + 8;
    *capacity = wanted > grown ? wanted : grown;
    return checked(reallocarray(items, *capacity, size));
}

void *zeroed(size_t count, size_t size) {
    return checked(calloc(count ? count : 1, size));
}

char *text_of_list(const char *format, va_list arguments) {
    char *text = NULL;
    int length = vasprintf(&text, format, arguments);
    return checked(length < 0 ? NULL : text);
}

char *text_of(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = text_of_list(format, arguments);
    va_end(arguments);
    return text;
}

void text_append(char **text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *head = *text, *tail = text_of_list(format, arguments);
    va_end(arguments);
    *text = text_of("%s%s", head, tail);
    free(head);
    free(tail);
}
