#include "view/escape.h"

#include <ctype.h>

#include "base/vec.h"

#include <inttypes.h>
#include <locale.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

struct character {
    size_t bytes;
    int width; // negative for a control character
    bool valid;
};

static bool reorders_text(wchar_t code) {
    return (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

// Output is UTF-8 whatever the user's locale, which libtare must leave alone.
static struct character character_at(const char *text) {
    if (*text >= ' ' && *text <= '~')
        return (struct character){1, 1, true};
    static locale_t utf8;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t previous = uselocale(utf8);
    wchar_t code = 0;
    size_t bytes = mbrtowc(&code, text, strnlen(text, 4), &(mbstate_t){0});
    struct character character = {1, -1, false};
    if (bytes <= 4 && code <= 0x10ffff)
        character = (struct character){bytes, reorders_text(code) ? -1 : wcwidth(code), true};
    uselocale(previous);
    return character;
}

static char *escaped(const char *raw, bool keep_controls) {
    char *text = zeroed(strlen(raw) + 1, strlen("\\xNN")), *end = text;
    while (*raw) {
        struct character character = character_at(raw);
        bool kept = character.valid && (keep_controls || character.width >= 0);
        for (size_t i = 0; i < character.bytes; i++, raw++) {
            if (kept)
                *end++ = *raw;
            else
                end += sprintf(end, "\\x%02x", (unsigned char)*raw);
        }
    }
    return text;
}

char *text_printable(const char *raw) {
    return escaped(raw, false);
}

char *text_valid(const char *raw) {
    return escaped(raw, true);
}

struct stretch {
    size_t bytes, width;
};

// As many characters from the start as fit in `most` columns.
static struct stretch first_columns(const char *text, size_t most) {
    struct stretch stretch = {0};
    while (text[stretch.bytes]) {
        struct character character = character_at(text + stretch.bytes);
        size_t width = stretch.width + (character.width < 0 ? 1 : (size_t)character.width);
        if (width > most)
            break;
        stretch = (struct stretch){stretch.bytes + character.bytes, width};
    }
    return stretch;
}

size_t text_width(const char *text) {
    return first_columns(text, SIZE_MAX).width;
}

static const char *last_columns(const char *text, size_t most) {
    size_t extra = text_width(text) - most;
    struct stretch skipped = first_columns(text, extra);
    // A wide character may straddle the cut.
    return text + (skipped.width < extra ? first_columns(text, extra + 1) : skipped).bytes;
}

char *text_fitted(const char *text, size_t width) {
    if (text_width(text) <= width || !width)
        return text_of("%s", width ? text : "");
    const char *tail = last_columns(text, width - 1), *step = strstr(tail, PATH_STEP);
    bool is_file = *text == '/' && !strchr(text, ' ');
    if (step || (step = strstr(tail, is_file ? "/" : "::")))
        return text_of("…%s", step);
    struct stretch head = first_columns(text, (width - 1) / 3);
    return text_of("%.*s…%s", (int)head.bytes, text, last_columns(text, width - 1 - head.width));
}

char *text_cut(const char *text, size_t width) {
    if (text_width(text) <= width || !width)
        return text_fitted(text, width);
    return text_of("%.*s…", (int)first_columns(text, width - 1).bytes, text);
}

enum word_rank { RANK_PROGRAM, RANK_FIRST_FILE, RANK_FILE, RANK_OTHER, RANKS };

struct command_word {
    const char *text;
    enum word_rank rank;
    bool kept;
};

typedef VEC(struct command_word) command_words_t;

static bool looks_like_a_file(const char *word) {
    const char *dot = strrchr(word, '.');
    return *word != '-' && dot && dot > word && isalpha((unsigned char)dot[1]) && !strchr(dot, '/');
}

// Splits the text in place.
static command_words_t ranked_words(char *text) {
    command_words_t words = {0};
    bool has_file = false, is_output = false;
    for (char *rest, *word = strtok_r(text, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        enum word_rank rank = !words.count                            ? RANK_PROGRAM
                              : is_output || !looks_like_a_file(word) ? RANK_OTHER
                              : has_file                              ? RANK_FILE
                                                                      : RANK_FIRST_FILE;
        has_file |= rank == RANK_FIRST_FILE;
        is_output = !strcmp(word, "-o") || !strncmp(word, "-M", 2);
        VEC_PUSH(words, (struct command_word){word, rank, false});
    }
    return words;
}

static char *kept_words(const command_words_t *words) {
    char *text = text_of("%s", "");
    for (size_t i = 0; i < words->count; i++)
        if (words->items[i].kept || !i || words->items[i - 1].kept)
            text_append(&text, "%s%s", i ? " " : "",
                        words->items[i].kept ? words->items[i].text : "…");
    return text;
}

static bool keep_if_it_fits(command_words_t *words, struct command_word *word, size_t width) {
    word->kept = true;
    char *text = kept_words(words);
    word->kept = text_width(text) <= width;
    free(text);
    return word->kept;
}

static const char *without_folders(const char *word) {
    const char *slash = strrchr(word, '/');
    return slash && slash[1] ? slash + 1 : word;
}

char *command_fitted(const char *text, size_t width) {
    if (text_width(text) <= width)
        return text_of("%s", text);
    char *copy = text_of("%s", text);
    command_words_t words = ranked_words(copy);
    for (enum word_rank rank = RANK_PROGRAM; rank < RANKS; rank++) {
        VEC_EACH (word, words) {
            if (word->rank != rank ||
                (rank != RANK_PROGRAM && keep_if_it_fits(&words, word, width)))
                continue;
            word->text = without_folders(word->text);
            if (rank == RANK_OTHER || !keep_if_it_fits(&words, word, width))
                break;
        }
    }
    char *fitted =
        words.count && words.items[0].kept ? kept_words(&words) : text_fitted(text, width);
    VEC_FREE(words);
    free(copy);
    return fitted;
}

struct word count_text(uint64_t count) {
    struct word word = {0};
    char digits[24], *end = word.text;
    int length = sprintf(digits, "%" PRIu64, count);
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *end++ = ',';
        *end++ = digits[i];
    }
    return word;
}

struct word counted_text(uint64_t count, const char *singular, const char *plural) {
    struct word word = count_text(count);
    size_t length = strlen(word.text);
    snprintf(word.text + length, sizeof word.text - length, " %s", count == 1 ? singular : plural);
    return word;
}

struct word duration_text(double ns) {
    static const char *const units[] = {"ns", "µs", "ms", "s"};
    size_t unit = 0;
    for (; unit + 1 < COUNT_OF(units) && ns >= 999.5; unit++)
        ns /= 1000;
    int decimals = ns >= 99.95 || ns == 0 ? 0 : ns >= 9.995 || !unit ? 1 : 2;
    struct word word;
    snprintf(word.text, sizeof word.text, "%.*f %s", decimals, ns, units[unit]);
    return word;
}

struct word bytes_text(uint64_t bytes) {
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    double size = (double)bytes;
    size_t unit = 0;
    for (; size >= 999.5; unit++)
        size /= 1000;
    struct word word;
    snprintf(word.text, sizeof word.text, "%.*f %s",
             !unit || size >= 99.95 ? 0
             : size >= 9.995        ? 1
                                    : 2,
             size, units[unit]);
    return word;
}

double share_of(uint64_t part, uint64_t all) {
    return !all ? 0 : part < all ? (double)part / (double)all : 1;
}

struct word share_text(uint64_t part, uint64_t all) {
    struct word word;
    snprintf(word.text, sizeof word.text, "%.1f%%", 100 * share_of(part, all));
    return word;
}

struct word bar_text(uint64_t part, uint64_t all, unsigned width) {
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    struct word word = {0};
    char *end = word.text;
    for (double left = share_of(part, all) * width * 8 + 0.5; left >= 1;) {
        size_t step = left < 8 ? (size_t)left : 8;
        end = stpcpy(end, eighths[step]);
        left -= (double)step;
    }
    return word;
}
