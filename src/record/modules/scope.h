// What the user's options mean for one module.
#ifndef TARE_RECORD_MODULES_SCOPE_H
#define TARE_RECORD_MODULES_SCOPE_H

#include "process/mappings.h"
#include "protocol/settings.h"
#include "record/options.h"

bool module_matches(const struct module_file *file, const char *const *globs, size_t count);
enum plan_scope scope_of(const struct record_options *options, const struct module_file *file);

struct plan_options plan_options_for(const struct record_options *options,
                                     const struct arena_settings *settings,
                                     const struct module_file *file);

// glibc reads /proc/self/maps, but only to find the main thread's stack.
bool is_part_of_libc(const struct module_file *file);

#endif
