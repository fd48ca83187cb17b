#include "base/command_line.h"

#include "base/vec.h"

#include <string.h>

static char *put_word(char *end, const char *word) {
    if (*word && !strpbrk(word, " \t\n!\"#$&'()*;<>?[\\]^`{|}~"))
        return stpcpy(end, word);
    *end++ = '\'';
    for (; *word; word++)
        end = *word == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, word, 1);
    return stpcpy(end, "'");
}

char *command_line_of(const char *const *words) {
    size_t room = 1;
    for (const char *const *word = words; *word; word++)
        room += strlen(*word) * strlen("'\\''") + strlen(" ''");
    char *line = zeroed(room, 1), *end = line;
    for (const char *const *word = words; *word; word++)
        end = put_word(stpcpy(end, word == words ? "" : " "), *word);
    return line;
}

char *command_line_from_proc(const char *content, size_t size) {
    while (size && !content[size - 1]) // a program that sets its own title pads it
        size--;
    VEC(const char *) words = {0};
    for (size_t at = 0; at < size; at += strlen(content + at) + 1)
        VEC_PUSH(words, content + at);
    VEC_PUSH(words, NULL);
    char *line = command_line_of(words.items);
    VEC_FREE(words);
    return line;
}
