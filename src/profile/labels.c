#include "profile/labels.h"

#include "names/names.h"

#include <inttypes.h>
#include <string.h>

const char *module_label(const struct profile *profile, uint32_t module) {
    const char *name = profile->modules.items[module].name;
    return name ? name : module_name(profile, module);
}

char *unnamed_label(const struct profile *profile, uint32_t function) {
    const struct function *row = &profile->functions.items[function];
    return row->symbol ? NULL
                       : text_of("%s+0x%" PRIx64, module_label(profile, row->module), row->address);
}

bool function_is_unnamed(const struct profile *profile, uint32_t function) {
    const struct function *row = &profile->functions.items[function];
    const char *symbol = row->symbol;
    if (!symbol)
        return true;
    // The PLT and [kernel] say what their code is.
    if (*symbol == '[' && symbol[strlen(symbol) - 1] == ']')
        return !strstr(symbol, "plt") && strcmp(symbol, "[kernel]") != 0;
    return !row->address && strcmp(symbol, module_name(profile, row->module)) == 0;
}
