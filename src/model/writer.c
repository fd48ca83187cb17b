#include "model/writer.h"

#include "model/sections.h"

#include <endian.h>
#include <errno.h>
#include <string.h>

// A shorter recording is cheaper to repeat after a power cut than to wait for the disk every time.
static const uint64_t WORTH_SYNCING_NS = 10000000000;

bytes_t profile_encode(const struct profile *profile) {
    struct codec codec = {.profile = (struct profile *)profile}; // writing changes nothing
    struct file_header header = {FILE_MAGIC, htole32(FILE_VERSION), 0};
    codec_append(&codec, &header, sizeof header);
    code_sections(&codec);
    code_text_section(&codec);

    header.size = htole64(codec.output.count + sizeof(uint32_t));
    memcpy(codec.output.items, &header, sizeof header);
    uint32_t checksum = htole32(file_checksum(codec.output.items, codec.output.count));
    codec_append(&codec, &checksum, sizeof checksum);

    bytes_t bytes = codec.output;
    codec.output = (bytes_t){0};
    codec_free(&codec);
    return bytes;
}

bool profile_write(const struct profile *profile, const char *path, struct error *error) {
    bytes_t bytes = profile_encode(profile);
    bool durable = profile->wall_ns >= WORTH_SYNCING_NS;
    bool written = file_replace(path, bytes.items, bytes.count, durable, error);
    VEC_FREE(bytes);
    return written;
}

bool profile_send(const struct profile *profile, int descriptor, struct error *error) {
    bytes_t bytes = profile_encode(profile);
    bool sent = write_all(descriptor, bytes.items, bytes.count) ||
                fail(error, "cannot send the profile: %s", strerror(errno));
    VEC_FREE(bytes);
    return sent;
}
