// When two functions in two profiles are the same function.
#ifndef TARE_PROFILE_COMPARE_IDENTITY_H
#define TARE_PROFILE_COMPARE_IDENTITY_H

#include "base/error.h"
#include "model/model.h"

// Equal for one build of a module: its build id or, without one, its path and size in functions.
uint64_t build_key(const struct module *module);

// Equal for functions with one module, source file and name, whatever its suffix or Rust's hash.
// The first two may be NULL.
uint64_t name_key(const char *module, const char *file, const char *symbol);

// Fails unless the two were recorded with one clock. The names are for the message.
bool check_same_clock(const struct profile *first, const char *first_name,
                      const struct profile *second, const char *second_name, struct error *error);

#endif
