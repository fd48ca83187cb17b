// A module's file, opened long after the recording.
#ifndef TARE_PROFILE_SOURCE_RECORDED_IMAGE_H
#define TARE_PROFILE_SOURCE_RECORDED_IMAGE_H

#include "elf/debug_info.h"
#include "model/model.h"

// A regular file for reading, or -1 with errno set. A pipe or a device is never waited for.
int open_regular_file(const char *path);

// Fails unless the file is still the one that was recorded. Close it either way.
bool recorded_image_open(struct image *image, const struct profile *profile, uint32_t module,
                         struct error *error);

// The compilation unit that holds an address of the image.
bool find_unit(const struct image *image, uint32_t address, struct unit *unit);

#endif
