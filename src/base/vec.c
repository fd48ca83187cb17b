#include "base/vec.h"

#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LARGE = 8 << 20 };

static void *checked(void *memory) {
    if (!memory) {
        fputs("tare: out of memory\n", stderr);
        _Exit(2);
    }
    return memory;
}

// Filling a large array then takes a small part of the page faults.
static void *for_dense_use(void *memory, size_t size) {
    size_t within_page = (uintptr_t)memory % (size_t)getpagesize();
    if (size >= LARGE)
        madvise((char *)memory - within_page, within_page + malloc_usable_size(memory),
                MADV_HUGEPAGE);
    return memory;
}

void *vec_reserve(void *items, size_t *capacity, size_t wanted, size_t size) {
    if (items && wanted <= *capacity)
        return items;
    size_t grown = *capacity + *capacity / 2 + 8;
    *capacity = wanted > grown ? wanted : grown;
    return for_dense_use(checked(reallocarray(items, *capacity, size)), *capacity * size);
}

void *zeroed(size_t count, size_t size) {
    return checked(calloc(count ? count : 1, size));
}

void *zeroed_densely(size_t count, size_t size) {
    return for_dense_use(zeroed(count, size), count * size);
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
