#include "names/names.h"

#include "names/demangle.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

const char *file_name(const char *path) {
    const char *slash = path ? strrchr(path, '/') : NULL;
    return slash ? slash + 1 : path ? path : "?";
}

const char *module_name(const struct profile *profile, uint32_t module) {
    return file_name(profile->modules.items[module].path);
}

char *function_symbol(const struct profile *profile, uint32_t function) {
    const struct function *row = &profile->functions.items[function];
    return row->symbol ? text_of("%s", row->symbol)
                       : text_of("%s+0x%" PRIx64, module_name(profile, row->module), row->address);
}

size_t length_without_suffix(const char *symbol) {
    static const char *const suffixes[] = {
        ".isra.", ".part.",      ".constprop.", ".lto_priv.",    ".llvm.",
        ".cold",  ".localalias", ".__uniq.",    ".specialized.",
    };
    for (const char *dot = strchr(symbol, '.'); dot; dot = strchr(dot + 1, '.'))
        for (size_t i = 0; i < COUNT_OF(suffixes); i++)
            if (dot > symbol && dot[-1] != '.' && !strncmp(dot, suffixes[i], strlen(suffixes[i])))
                return (size_t)(dot - symbol);
    return strlen(symbol);
}

char *symbol_without_suffix(const char *symbol) {
    return text_of("%.*s", (int)length_without_suffix(symbol), symbol);
}

char *next_alias(const char **aliases) {
    const char *first = *aliases;
    if (!first || !*first)
        return NULL;
    size_t length = strcspn(first, "\n");
    *aliases += length + (first[length] == '\n');
    return text_of("%.*s", (int)length, first);
}

const char *coroutine_part(const char *symbol) {
    static const char *const parts[] = {"actor", "resume", "destroy", "cleanup"};
    for (const char *dot = strchr(symbol, '.'); dot; dot = strchr(dot + 1, '.'))
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            if (dot > symbol && dot[-1] != '.' && strcspn(dot + 1, ".") == strlen(parts[i]) &&
                !strncmp(dot + 1, parts[i], strlen(parts[i])))
                return parts[i];
    return NULL;
}

char *name_demangled(const char *symbol) {
    char *name = demangle(symbol, true);
    return name ? name : text_of("%s", symbol);
}

// What GNAT's binder writes is in every Ada program, and its run-time library is Ada too.
static bool *find_ada_modules(const struct profile *profile) {
    bool *in_ada = zeroed(profile->modules.count, sizeof *in_ada);
    for (uint32_t i = 0; i < profile->modules.count; i++)
        in_ada[i] = text_matches("libgna[tr]*.so*", module_name(profile, i));
    VEC_EACH (function, profile->functions)
        if (function->symbol && (!strcmp(function->symbol, "adainit") ||
                                 !strncmp(function->symbol, "_ada_", strlen("_ada_"))))
            in_ada[function->module] = true;
    return in_ada;
}

char **function_names(const struct profile *profile) {
    char **names = zeroed(profile->functions.count, sizeof *names);
    bool *in_ada = find_ada_modules(profile);
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        const struct function *function = &profile->functions.items[i];
        char *symbol = function_symbol(profile, i);
        if (strstr(symbol, "__") &&
            (function->file ? text_matches("*.ad[bs]", function->file) : in_ada[function->module]))
            names[i] = demangle_ada(symbol);
        if (!names[i])
            names[i] = name_demangled(symbol);
        free(symbol);
    }
    free(in_ada);
    return names;
}

// The length of "operator<<" or its like, whose angles are not brackets.
static size_t operator_length(const char *text) {
    size_t word = strlen("operator");
    return strncmp(text, "operator", word) ? 0 : word + strspn(text + word, "<=>-");
}

// Past the bracket that closes the one at the start.
static const char *skip_brackets(const char *text) {
    char open = *text, close = strchr("<>()[]", open)[1];
    size_t depth = 0;
    do {
        bool arrow = *text == '>' && text[-1] == '-';
        depth += *text == open;
        depth -= *text == close && !arrow;
        size_t length = operator_length(text);
        text += length ? length : 1;
    } while (depth && *text);
    return text;
}

// A bracket that opens a name, as in Rust's `<T as Trait>::f`, is part of it.
static bool opens_arguments(const char *name, const char *at) {
    bool follows_name = at > name && (isalnum((unsigned char)at[-1]) || strchr("_])", at[-1]));
    bool follows_operator = at > name + 1 && at[-1] == ' ' && strchr("<=>", at[-2]);
    return (*at == '<' && (follows_name || follows_operator)) ||
           (*at == '(' && follows_name && at[1] != ')');
}

char *name_brief(const char *symbol) {
    char *name = demangle(symbol, false);
    if (!name)
        return text_of("%s", symbol);
    char *brief = zeroed(strlen(name) + 1, sizeof "…"), *end = brief;
    for (const char *at = name; *at;) {
        if (!strncmp(at, "[abi:", strlen("[abi:"))) {
            at = skip_brackets(at);
        } else if (opens_arguments(name, at)) {
            end = stpcpy(end, *at == '<' ? "<…>" : "(…)");
            at = skip_brackets(at);
        } else {
            size_t length = operator_length(at) ? operator_length(at) : 1;
            end = mempcpy(end, at, length);
            at += length;
        }
    }
    free(name);
    if (coroutine_part(symbol))
        text_append(&brief, " [%s]", coroutine_part(symbol));
    return brief;
}
