#include "model/codec.h"

#include <string.h>

void code_require(struct codec *codec, bool condition, const char *fault) {
    if (!condition && codec->reading && !codec->fault)
        codec->fault = fault;
}

uint8_t *codec_room(struct codec *codec, size_t size) {
    if (codec->output.count + size >= codec->output.capacity)
        VEC_RESERVE(codec->output, codec->output.count + size);
    return codec->output.items + codec->output.count;
}

void codec_append(struct codec *codec, const void *bytes, size_t size) {
    memcpy(codec_room(codec, size), bytes, size);
    codec->output.count += size;
}

static void put_number(struct codec *codec, uint64_t value, size_t least_width) {
    codec->output.count += encode_number(codec_room(codec, LONGEST_NUMBER), value, least_width);
}

static uint64_t get_number(struct codec *codec) {
    if (codec->at == codec->end)
        return 0;
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && codec->at < codec->end; shift += 7) {
        uint8_t byte = codec->input[codec->at++];
        value |= (uint64_t)(byte & (MORE - 1)) << shift;
        if (byte < MORE)
            return value;
    }
    code_require(codec, false, "a number has no end");
    return 0;
}

// A number of bytes, or of records, that must fit in what remains.
static size_t get_length(struct codec *codec) {
    uint64_t length = get_number(codec);
    bool fits = length <= codec->end - codec->at && length < NONE;
    code_require(codec, fits, "a length is out of range");
    return fits ? length : 0;
}

void code_u64(struct codec *codec, uint64_t *value) {
    if (codec->reading)
        *value = get_number(codec);
    else
        put_number(codec, *value, FIGURE_WIDTH);
}

void code_i64(struct codec *codec, int64_t *value) {
    uint64_t zigzag = (uint64_t)*value << 1 ^ -(uint64_t)(*value < 0);
    code_u64(codec, &zigzag);
    if (codec->reading)
        *value = (int64_t)(zigzag >> 1 ^ -(zigzag & 1));
}

void code_u32(struct codec *codec, uint32_t *value) {
    if (codec->reading) {
        uint64_t wide = get_number(codec);
        code_require(codec, wide <= UINT32_MAX, "a number is out of range");
        *value = (uint32_t)wide;
    } else {
        put_number(codec, *value, 1);
    }
}

void code_bool(struct codec *codec, bool *value) {
    uint32_t number = *value;
    code_u32(codec, &number);
    if (codec->reading)
        *value = number;
}

void code_index_or_none(struct codec *codec, uint32_t *index, size_t count) {
    uint32_t number = *index == NONE ? 0 : *index + 1;
    code_u32(codec, &number);
    code_require(codec, number <= count, "an index is out of range");
    if (codec->reading)
        *index = number && number <= count ? number - 1 : NONE;
}

void code_index(struct codec *codec, uint32_t *index, size_t count) {
    code_index_or_none(codec, index, count);
    code_require(codec, *index != NONE, "an index is missing");
}

static uint32_t number_text(struct codec *codec, const char *text) {
    uint32_t *number = map_at(&codec->text_numbers, (uintptr_t)text, 0);
    if (*number == NONE)
        *number = (uint32_t)VEC_PUSH(codec->texts, text);
    return *number;
}

void code_text(struct codec *codec, const char **text) {
    uint32_t index = !codec->reading && *text ? number_text(codec, *text) : NONE;
    code_index_or_none(codec, &index, codec->texts.count);
    if (codec->reading)
        *text = index == NONE ? NULL : codec->texts.items[index];
}

static void code_characters(struct codec *codec, const char **text) {
    if (codec->reading) {
        char *copy = text_of("%.*s", (int)(codec->end - codec->at), codec->input + codec->at);
        *text = profile_text(codec->profile, copy);
        free(copy);
    } else {
        codec_append(codec, *text, strlen(*text));
    }
}

void code_text_section(struct codec *codec) {
    CODE_SECTION(codec, "texts", codec->texts, code_characters);
}

static void code_bucket(struct codec *codec, struct bucket *bucket) {
    code_index(codec, &bucket->index, HISTOGRAM_BUCKETS);
    code_u64(codec, &bucket->count);
}

void code_histogram(struct codec *codec, struct histogram *histogram) {
    code_u64(codec, &histogram->count);
    code_u64(codec, &histogram->sum);
    code_u64(codec, &histogram->min);
    code_u64(codec, &histogram->max);
    CODE_LIST(codec, histogram->buckets, code_bucket);
    for (size_t i = 1; i < histogram->buckets.count; i++)
        code_require(codec,
                     histogram->buckets.items[i - 1].index < histogram->buckets.items[i].index,
                     "a histogram is out of order");
}

void *code_length(struct codec *codec, void *items, size_t *count, size_t *capacity, size_t size) {
    if (!codec->reading) {
        put_number(codec, *count, 1);
        return items;
    }
    *count = *capacity = get_length(codec);
    return *count ? zeroed_densely(*count, size) : NULL;
}

// Reading, the mark is the end of the enclosing record. Writing, it is where the length goes.
size_t record_begin(struct codec *codec) {
    if (!codec->reading) {
        put_number(codec, 0, 1);
        return codec->output.count - 1;
    }
    size_t outer_end = codec->end, length = get_length(codec);
    codec->end = codec->at + length;
    return outer_end;
}

void record_end(struct codec *codec, size_t mark) {
    if (codec->reading) {
        codec->at = codec->end;
        codec->end = mark;
        return;
    }
    uint8_t prefix[LONGEST_NUMBER];
    size_t length = codec->output.count - mark - 1, width = encode_number(prefix, length, 1);
    if (width > 1) {
        codec_room(codec, width - 1);
        memmove(codec->output.items + mark + width, codec->output.items + mark + 1, length);
        codec->output.count += width - 1;
    }
    memcpy(codec->output.items + mark, prefix, width);
}

// Moves to the section's record, or to the end of the input where there is none.
static void find_section(struct codec *codec, const char *name) {
    codec->end = codec->size;
    for (codec->at = 0; codec->at < codec->end && !codec->fault;) {
        size_t length = get_length(codec);
        bool found = length == strlen(name) && !memcmp(codec->input + codec->at, name, length);
        codec->at += length;
        if (found)
            return;
        record_end(codec, record_begin(codec));
    }
    codec->at = codec->end;
}

size_t section_begin(struct codec *codec, const char *name) {
    if (!codec->fault)
        codec->section = name;
    if (codec->reading) {
        find_section(codec, name);
    } else {
        put_number(codec, strlen(name), 1);
        codec_append(codec, name, strlen(name));
    }
    return record_begin(codec);
}

void codec_free(struct codec *codec) {
    VEC_FREE(codec->output);
    VEC_FREE(codec->texts);
    map_free(&codec->text_numbers);
}
