// Opens the profiles that 9front writes, with a header or, before May 2024, without.
#ifndef TARE_PROFILE_PLAN9_READER_H
#define TARE_PROFILE_PLAN9_READER_H

#include "base/error.h"
#include "model/model.h"
#include "profile/plan9/tree.h"

// Whether this is a regular file that begins as such a profile does.
bool plan9_recognise(const char *path);

// Gives a recognised file both as it stands and as a profile, which holds the functions of both.
// `program` is the executable that names them. After a failure both are empty.
bool plan9_read(struct plan9_tree *tree, struct profile *profile, const char *path,
                const char *program, struct error *error);

#endif
