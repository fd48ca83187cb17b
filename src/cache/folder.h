// The folder that holds the cache, and its limit.
#ifndef TARE_CACHE_FOLDER_H
#define TARE_CACHE_FOLDER_H

enum { CACHE_BYTES = 1 << 30 };

// Makes it if need be. Its path is to be freed, and NULL if there can be no cache.
char *cache_folder(void);

// Removes the plans that were used longest ago, until the rest are within the limit.
void cache_trim(void);

#endif
