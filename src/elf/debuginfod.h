// Debug files from the servers in DEBUGINFOD_URLS, by way of elfutils' client and its cache.
#ifndef TARE_ELF_DEBUGINFOD_H
#define TARE_ELF_DEBUGINFOD_H

#include <stdbool.h>

// The file in the cache, to be freed; or NULL. It never uses the network.
char *debuginfod_cached(const char *build_id);

// Tries to fetch it into the cache. Servers get two seconds to answer and a process waits twenty in
// all, after which it asks no more. Returns false if that is why it stopped.
bool debuginfod_fetch(const char *build_id);

// A note's text for that case. It takes the module's name and its build id.
#define DEBUGINFOD_SLOW                                                                            \
    "The debuginfod server was too slow for %s; to fetch its names and lines for next time, run "  \
    "'debuginfod-find debuginfo %s'."

#endif
