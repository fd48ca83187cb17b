#include "record/modules/scope.h"

#include "elf/machine.h"

#include <fnmatch.h>
#include <string.h>

static bool matches_any(const char *name, const char *const *globs, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (fnmatch(globs[i], name, 0) == 0 || fnmatch(globs[i], basename(name), 0) == 0)
            return true;
    return false;
}

// A library is asked for by a link's name, and found under its target's.
bool module_matches(const struct module_file *file, const char *const *globs, size_t count) {
    return matches_any(file->path, globs, count) || matches_any(file->name, globs, count);
}

enum plan_scope scope_of(const struct record_options *options, const struct module_file *file) {
    static const char *const hooked[] = {LOADER_NAME ".so.*", "ld-2.*.so", "libtare.so*"};
    static const char *const runtime[] = {"libc.so.*",      "libm.so.*",      "libmvec.so.*",
                                          "libgcc_s.so.*",  "libstdc++.so.*", "libc++.so.*",
                                          "libc++abi.so.*", "libunwind.so.*", "libpthread.so.*",
                                          "libdl.so.*",     "librt.so.*"};
    if (module_matches(file, options->excluded.items, options->excluded.count))
        return SCOPE_HOOKS;
    if (module_matches(file, options->modules.items, options->modules.count))
        return SCOPE_ALL;
    if (module_matches(file, hooked, COUNT_OF(hooked)))
        return SCOPE_HOOKS;
    return module_matches(file, runtime, COUNT_OF(runtime)) ? SCOPE_ENTRIES : SCOPE_ALL;
}

struct plan_options plan_options_for(const struct record_options *options,
                                     const struct arena_settings *settings,
                                     const struct module_file *file) {
    return (struct plan_options){.scope = scope_of(options, file),
                                 .positions = settings->positions,
                                 .ticks = settings->ticks,
                                 .boot = options->boot,
                                 .heap = options->heap,
                                 .locks = options->locks,
                                 .tracing = options->traced.count,
                                 .whole_runtime = options->modules.count,
                                 .excluded = options->excluded,
                                 .timed = options->timed,
                                 .traced = options->traced,
                                 .ready = {&options->until, options->boot == UNTIL_FUNCTION}};
}

bool is_part_of_libc(const struct module_file *file) {
    static const char *const names[] = {"libc.so.*", "libpthread.so.*"};
    return module_matches(file, names, COUNT_OF(names));
}
