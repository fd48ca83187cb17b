// The profile file, as docs/format.md describes it: a header, named sections and a checksum.
#ifndef TARE_MODEL_SECTIONS_H
#define TARE_MODEL_SECTIONS_H

#include "model/codec.h"

#define FILE_MAGIC "\x89tare\r\n\x1a"

// Rises only for a change that older readers would misread; new sections and fields need none.
enum { FILE_VERSION = 1 };

// Little-endian, and the same in every version.
struct __attribute__((packed)) file_header {
    char magic[sizeof FILE_MAGIC - 1];
    uint32_t version;
    uint64_t size; // of the whole file
};

// The CRC-32 of zlib and PNG. A file ends with that of all its other bytes.
uint32_t file_checksum(const uint8_t *bytes, size_t size);

// Writes or reads every section but the texts.
void code_sections(struct codec *codec);
void code_node_section(struct codec *codec);
void code_meter_sections(struct codec *codec);

// A text that may not be NULL.
void code_known_text(struct codec *codec, const char **text);

#endif
