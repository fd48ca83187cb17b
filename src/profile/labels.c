#include "profile/labels.h"

#include "names/names.h"

#include <inttypes.h>

const char *module_label(const struct profile *profile, uint32_t module) {
    const char *name = profile->modules.items[module].name;
    return name ? name : module_name(profile, module);
}

char *unnamed_label(const struct profile *profile, uint32_t function) {
    const struct function *row = &profile->functions.items[function];
    return row->symbol ? NULL
                       : text_of("%s+0x%" PRIx64, module_label(profile, row->module), row->address);
}
