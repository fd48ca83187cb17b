// Turns records into bytes and back. One function describes a record for both directions: each
// code_* call writes its value or reads it. A record may gain fields at its end, since a reader
// skips those that it does not know and reads absent ones as 0, NULL or NONE.
#ifndef TARE_MODEL_CODEC_H
#define TARE_MODEL_CODEC_H

#include "base/file.h"
#include "model/model.h"

struct codec {
    struct profile *profile;
    bool reading;
    const char *section; // the one being coded
    const char *fault;   // the first thing found wrong; later sections are then left empty

    const uint8_t *input;
    size_t size, at, end; // of the input; `end` closes the innermost record

    bytes_t output;
    struct map text_numbers;

    VEC(const char *) texts;
};

void code_u64(struct codec *codec, uint64_t *value);
void code_i64(struct codec *codec, int64_t *value);
void code_u32(struct codec *codec, uint32_t *value);
void code_bool(struct codec *codec, bool *value);
void code_text(struct codec *codec, const char **text);
void code_histogram(struct codec *codec, struct histogram *histogram);

// An index into a table of `count` rows, which an earlier section must have filled.
void code_index(struct codec *codec, uint32_t *index, size_t count);
void code_index_or_none(struct codec *codec, uint32_t *index, size_t count);

// Refuses the file unless the condition holds. The fault reads like "a node precedes its parent".
void code_require(struct codec *codec, bool condition, const char *fault);

// A VEC of records, each described by `void code_item(struct codec *, TYPE *)`. Lists may nest.
#define CODE_LIST(codec, vec, code_item)                                                           \
    ({                                                                                             \
        (vec).items = code_length(codec, (vec).items, &(vec).count, &(vec).capacity,               \
                                  sizeof(__typeof__(*(vec).items)));                               \
        for (size_t item_ = 0; item_ < (vec).count; item_++) {                                     \
            size_t record_ = record_begin(codec);                                                  \
            code_item(codec, &(vec).items[item_]);                                                 \
            record_end(codec, record_);                                                            \
        }                                                                                          \
    })

// A section of the file that holds one list. It is absent where the list is empty.
#define CODE_SECTION(codec, name, vec, code_item)                                                  \
    ({                                                                                             \
        if ((codec)->reading || (vec).count) {                                                     \
            size_t section_ = section_begin(codec, name);                                          \
            CODE_LIST(codec, vec, code_item);                                                      \
            record_end(codec, section_);                                                           \
        }                                                                                          \
    })

// The steps of those macros. A section is a named record, and record_end closes both.
size_t section_begin(struct codec *codec, const char *name);
size_t record_begin(struct codec *codec);
void record_end(struct codec *codec, size_t mark);
void *code_length(struct codec *codec, void *items, size_t *count, size_t *capacity, size_t size);

// The strings that code_text refers to: read before every other section, and written after them.
void code_text_section(struct codec *codec);

enum {
    MORE = 0x80, // LEB128: another seven bits follow
    LONGEST_NUMBER = 10,
    // Counts and times are padded to this, so that a longer run barely makes a longer file.
    FIGURE_WIDTH = 3,
};

// Returns its width.
static inline size_t encode_number(uint8_t *bytes, uint64_t value, size_t least_width) {
    size_t width = 0;
    for (; value >= MORE || width + 1 < least_width; value >>= 7)
        bytes[width++] = (uint8_t)(value | MORE);
    bytes[width++] = (uint8_t)value;
    return width;
}

// Where the output goes on, with room for so many bytes.
uint8_t *codec_room(struct codec *codec, size_t size);
void codec_append(struct codec *codec, const void *bytes, size_t size);
void codec_free(struct codec *codec);

#endif
