// libiberty does the work. This guards against its appetite, and saves what it can of the names
// that are too new for it.
#include "names/demangle.h"

#include "base/map.h"
#include "base/vec.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <pthread.h>
#include <setjmp.h>
#include <string.h>

// A symbol can refer to its own parts, so a short one may stand for a name of any length.
enum { LONGEST_NAME = 1 << 20 };

typedef int demangler_t(const char *symbol, int options, demangle_callbackref add, void *context);

struct attempt {
    demangler_t *demangler;
    const char *symbol;
    int options;
    VEC(char) name;
    bool succeeded;
    jmp_buf too_long;
};

static void add_piece(const char *piece, size_t length, void *context) {
    struct attempt *attempt = context;
    if (attempt->name.count + length > LONGEST_NAME)
        longjmp(attempt->too_long, 1);
    VEC_RESERVE(attempt->name, attempt->name.count + length + 1);
    *(char *)mempcpy(attempt->name.items + attempt->name.count, piece, length) = '\0';
    attempt->name.count += length;
}

static void *run(void *context) {
    struct attempt *attempt = context;
    if (!setjmp(attempt->too_long))
        attempt->succeeded =
            attempt->demangler(attempt->symbol, attempt->options, add_piece, attempt);
    return NULL;
}

// The C++ demangler keeps everything on the stack: a few nodes and a call for each byte, and a
// record for each pair of a template and a reference.
static size_t stack_for(const char *symbol) {
    enum { LEAST = 1 << 21, FOR_A_BYTE = 1024, FOR_A_PAIR = 64 };
    size_t length = 0, templates = 0, references = 0;
    for (; symbol[length]; length++) {
        templates += symbol[length] == 'I';
        references += symbol[length] == 'R' || symbol[length] == 'O';
    }
    return LEAST + length * FOR_A_BYTE + templates * references * FOR_A_PAIR;
}

static void run_on_large_stack(struct attempt *attempt) {
    pthread_attr_t attributes;
    pthread_t thread;
    attempt->options |= DMGL_NO_RECURSE_LIMIT;
    pthread_attr_init(&attributes);
    if (pthread_attr_setstacksize(&attributes, stack_for(attempt->symbol)) == 0 &&
        pthread_create(&thread, &attributes, run, attempt) == 0)
        pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}

static char *demangle_by(demangler_t *demangler, const char *symbol, bool typed) {
    struct attempt attempt = {.demangler = demangler,
                              .symbol = symbol,
                              .options = DMGL_AUTO | (typed ? DMGL_PARAMS | DMGL_ANSI : 0)};
    if (demangler == cplus_demangle_v3_callback && strlen(symbol) > DEMANGLE_RECURSION_LIMIT / 2)
        run_on_large_stack(&attempt);
    else
        run(&attempt);
    if (!attempt.succeeded)
        VEC_FREE(attempt.name);
    return attempt.name.items;
}

// The name as far as a list of template arguments, which begins with I. That of a constrained
// template holds codes that libiberty may not know.
static char *name_before_arguments(const char *symbol) {
    enum { MOST_TRIES = 32 };
    char *longest = NULL;
    const char *list = symbol;
    for (int i = 0; i < MOST_TRIES && (list = strchr(list + 1, 'I')); i++) {
        char *start = text_of("%.*s%s", (int)(list - symbol), symbol,
                              symbol[2] == 'N' || symbol[2] == 'Z' ? "E" : "");
        char *name = demangle_by(cplus_demangle_v3_callback, start, false);
        free(start);
        if (name) {
            free(longest);
            longest = name;
        }
    }
    if (longest)
        text_append(&longest, "<…>");
    return longest;
}

// What is left out is replaced by the symbol's hash, which keeps overloads apart.
static char *demangle_in_part(const char *symbol, bool typed) {
    char *name = typed ? demangle_by(cplus_demangle_v3_callback, symbol, false) : NULL;
    if (!name)
        name = name_before_arguments(symbol);
    if (name && typed)
        text_append(&name, "(…) [%08x]", (uint32_t)text_hash(symbol));
    return name;
}

// The name is followed by its parameters, whose types may have brackets of their own.
static void drop_parameters(char *name) {
    char *end = strrchr(name, ')');
    for (int depth = 0; end && end > name; end--) {
        depth += (*end == ')') - (*end == '(');
        if (!depth) {
            *end = '\0';
            return;
        }
    }
}

static char *demangle_d(const char *symbol, bool typed) {
    enum { LONGEST_SYMBOL = 4096 }; // it has no limit on its recursion
    if (strlen(symbol) > LONGEST_SYMBOL)
        return NULL;
    char *plain = text_of("%.*s", (int)strcspn(symbol, "."), symbol);
    char *name = dlang_demangle(plain, DMGL_DLANG);
    if (name && !typed)
        drop_parameters(name);
    if (name && typed && symbol[strlen(plain)])
        text_append(&name, " [clone %s]", symbol + strlen(plain));
    free(plain);
    return name;
}

char *demangle_ada(const char *symbol) {
    char *name = ada_demangle(symbol, DMGL_GNAT);
    if (*name != '<') // how it refuses
        return name;
    free(name);
    return NULL;
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

bool looks_mangled(const char *symbol) {
    return *symbol == '_' &&
           (symbol[1] == 'Z' || (symbol[1] == 'R' && isupper((uint8_t)symbol[2])) ||
            (symbol[1] == 'D' && isdigit((uint8_t)symbol[2])) || strcmp(symbol, "_Dmain") == 0 ||
            starts_with(symbol, "_ada_") || starts_with(symbol, "_GLOBAL_"));
}

char *demangle(const char *symbol, bool typed) {
    if (!looks_mangled(symbol))
        return NULL;
    if (symbol[1] == 'D')
        return demangle_d(symbol, typed);
    if (symbol[1] == 'a')
        return demangle_ada(symbol);
    // Rust's older symbols are valid C++ too.
    char *name = demangle_by(rust_demangle_callback, symbol, typed);
    if (!name)
        name = demangle_by(cplus_demangle_v3_callback, symbol, typed);
    return name || symbol[1] != 'Z' ? name : demangle_in_part(symbol, typed);
}
