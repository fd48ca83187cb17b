// Growable arrays and checked allocation.
#ifndef TARE_BASE_VEC_H
#define TARE_BASE_VEC_H

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

// A zeroed VEC is empty. Pushing may move the items.
#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

#define VEC_RESERVE(vec, wanted)                                                                   \
    ((vec).items =                                                                                 \
         vec_reserve((vec).items, &(vec).capacity, (wanted), sizeof(__typeof__(*(vec).items))))

// Appends a value and yields its index.
#define VEC_PUSH(vec, ...)                                                                         \
    ({                                                                                             \
        __typeof__(*(vec).items) pushed_ = (__VA_ARGS__);                                          \
        if ((vec).count == (vec).capacity)                                                         \
            VEC_RESERVE(vec, (vec).count + 1);                                                     \
        (vec).items[(vec).count] = pushed_;                                                        \
        (vec).count++;                                                                             \
    })

#define VEC_EACH(item, vec)                                                                        \
    for (__typeof__(*(vec).items) *item = (vec).items;                                             \
         (vec).count && item < (vec).items + (vec).count; item++)

#define VEC_SORT(vec, compare)                                                                     \
    ((vec).count ? qsort((vec).items, (vec).count, sizeof(__typeof__(*(vec).items)), (compare))    \
                 : (void)0)

#define VEC_FREE(vec) (free((vec).items), (vec).items = NULL, (vec).count = (vec).capacity = 0)

// These never return NULL: without memory they say so and exit.
__attribute__((returns_nonnull)) void *vec_reserve(void *items, size_t *capacity, size_t wanted,
                                                   size_t size);
__attribute__((returns_nonnull, malloc)) void *zeroed(size_t count, size_t size);
// For an array of which most will be written.
__attribute__((returns_nonnull, malloc)) void *zeroed_densely(size_t count, size_t size);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *text_of(const char *format, ...);
__attribute__((returns_nonnull, format(printf, 1, 0))) char *text_of_list(const char *format,
                                                                          va_list arguments);

// Lengthens a string that came from text_of.
__attribute__((format(printf, 2, 3))) void text_append(char **text, const char *format, ...);

#endif
