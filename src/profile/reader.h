// Opens a profile. After success every index in it is in range; after failure it is empty.
#ifndef TARE_PROFILE_READER_H
#define TARE_PROFILE_READER_H

#include "base/error.h"
#include "model/model.h"

// A recording that is still going on gives a snapshot, with `live` set. It may also be named by the
// pid of the program or of its recorder, where no file has that name.
bool profile_read(struct profile *profile, const char *path, struct error *error);

// The same from a file's bytes, as they were saved. Errors begin with `name`.
bool profile_decode(struct profile *profile, const uint8_t *bytes, size_t size, const char *name,
                    struct error *error);

// The socket of the recording that a file or a pid names, to be freed, or NULL.
char *profile_socket(const char *path, struct error *error);

#endif
