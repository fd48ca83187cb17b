// Sends an export where the user asked for it.
#ifndef TARE_CLI_DELIVER_H
#define TARE_CLI_DELIVER_H

#include "view/export/export.h"

// `path` is NULL or "-" for standard output; a file is replaced by rename. `source` is the
// profile's path. On failure it has complained.
bool deliver(struct export *export, const struct export_format *format, const char *source,
             const char *path);

#endif
