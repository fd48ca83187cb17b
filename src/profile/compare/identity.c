#include "profile/compare/identity.h"

#include "names/names.h"

static uint64_t hash_and_free(char *text) {
    uint64_t hash = text_hash(text);
    free(text);
    return hash;
}

uint64_t build_key(const struct module *module) {
    if (module->build_id && *module->build_id)
        return text_hash(module->build_id);
    return hash_and_free(text_of("%s\n%u", module->path ? module->path : "", module->functions));
}

uint64_t name_key(const char *module, const char *file, const char *symbol) {
    char *plain = symbol_without_suffix(symbol), *name = name_demangled(plain);
    uint64_t key = hash_and_free(text_of("%s/%s/%s", file_name(module), file_name(file), name));
    free(name);
    free(plain);
    return key;
}

bool check_same_clock(const struct profile *first, const char *first_name,
                      const struct profile *second, const char *second_name, struct error *error) {
    return first->clock == second->clock ||
           fail(error, "%s has the %s clock and %s the %s clock; record both with the same --clock",
                first_name, profile_clock_names[first->clock], second_name,
                profile_clock_names[second->clock]);
}
