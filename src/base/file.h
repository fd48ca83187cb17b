// Whole files, written so that a failure leaves what was there.
#ifndef TARE_BASE_FILE_H
#define TARE_BASE_FILE_H

#include "base/error.h"
#include "base/vec.h"

#include <stdint.h>

typedef VEC(uint8_t) bytes_t;

// The name that writing to `path` would replace, with symbolic links followed, to be freed. NULL
// for a device or a pipe, which is written in place.
char *file_destination(const char *path);

// Writes a private temporary file and renames it. `durable` waits for the disk.
bool file_replace(const char *path, const void *bytes, size_t size, bool durable,
                  struct error *error);

// The same for content that need not fit in memory. A filler that fails sets errno.
typedef bool file_filler(int descriptor, void *context);
bool file_replace_by(const char *path, file_filler *fill, void *context, bool durable,
                     struct error *error);

// These set errno. A closed socket raises no SIGPIPE.
bool write_all(int descriptor, const void *bytes, size_t size);
bool read_until(int descriptor, bytes_t *bytes, size_t count); // or to the end, if that is sooner

#endif
