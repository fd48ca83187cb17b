// Saves a profile.
#ifndef TARE_MODEL_WRITER_H
#define TARE_MODEL_WRITER_H

#include "base/file.h"
#include "model/model.h"

// The bytes of its file, for VEC_FREE.
bytes_t profile_encode(const struct profile *profile);

// A failure leaves an earlier file as it was.
bool profile_write(const struct profile *profile, const char *path, struct error *error);

bool profile_send(const struct profile *profile, int descriptor, struct error *error);

#endif
