#include "names/matching.h"

#include "names/demangle.h"
#include "names/names.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

// What demangling can write that the symbol does not spell out.
static const char implied_words[] =
    "void bool char signed unsigned short long float double wchar_t __int __float bfloat _Float "
    "_Complex _Imaginary decimal half auto decltype nullptr const volatile restrict noexcept throw "
    "transaction_safe __vector std allocator basic_string char_traits basic_istream basic_ostream "
    "basic_iostream anonymous namespace operator delete co_await co_yield sizeof alignof typeid "
    "static_cast dynamic_cast const_cast reinterpret_cast true false this lambda unnamed type parm "
    "default literal clone non-virtual covariant return thunk vtable construction typeinfo name "
    "guard variable reference temporary init function wrapper hidden alias template parameter "
    "object global constructors destructors keyed structured binding module initializer friend "
    "typename class requires closure shim isize usize unsafe extern "
    "ubyte ushort uint ulong ucent ireal ifloat idouble creal cfloat cdouble dchar delegate "
    "immutable shared inout scope lazy pure nothrow property trusted nogc live typeof null Tuple "
    "ClassInfo Interface ModuleInfo Windows Pascal Objective "
    "Elab_Body Elab_Spec Size Alignment Read Write Input Output Finalize Adjust";

bool text_matches(const char *pattern, const char *text) {
    return text && (strcmp(pattern, text) == 0 || fnmatch(pattern, text, 0) == 0);
}

// Demangling is slow, and most symbols can be ruled out first: they lack a word of the pattern.
static bool may_match(const char *pattern, const char *symbol) {
    enum { SHORTEST_WORD = 4 };
    size_t symbol_length = strlen(symbol);
    for (const char *word = pattern; *word && *word != '[';) {
        size_t length = 0;
        while (isalpha((unsigned char)word[length]) || word[length] == '_')
            length++;
        bool in_number = word > pattern && isdigit((unsigned char)word[-1]);
        if (length >= SHORTEST_WORD && !in_number && !memmem(symbol, symbol_length, word, length) &&
            !memmem(implied_words, sizeof implied_words, word, length))
            return false;
        word += length ? length : 1;
    }
    return true;
}

static void remove_all(char *text, const char *part) {
    size_t length = strlen(part);
    while ((text = strstr(text, part)))
        memmove(text, text + length, strlen(text + length) + 1);
}

static bool matches_and_free(const char *pattern, char *text) {
    bool matches = text_matches(pattern, text);
    free(text);
    return matches;
}

// A coroutine's name also stands for its parts.
static bool matches_brief_name(const char *pattern, const char *symbol) {
    char *brief = name_brief(symbol), *part = strstr(brief, " [");
    bool matches = text_matches(pattern, brief);
    if (part && coroutine_part(symbol))
        *part = '\0';
    matches = matches || text_matches(pattern, brief);
    remove_all(brief, "<…>");
    return matches_and_free(pattern, brief) || matches;
}

bool name_matches(const char *pattern, const char *symbol) {
    if (!may_match(pattern, symbol))
        return false;
    if (text_matches(pattern, symbol) ||
        (strchr(symbol, '.') && matches_and_free(pattern, symbol_without_suffix(symbol))))
        return true;
    if (!looks_mangled(symbol))
        return strchr(pattern, '.') && strstr(symbol, "__") &&
               matches_and_free(pattern, demangle_ada(symbol));
    return matches_brief_name(pattern, symbol) ||
           matches_and_free(pattern, demangle(symbol, true)) ||
           (strpbrk(pattern, "<!") && matches_and_free(pattern, demangle(symbol, false)));
}

bool names_match(const char *pattern, const char *symbol, const char *aliases) {
    bool matches = symbol && name_matches(pattern, symbol);
    for (char *alias; !matches && (alias = next_alias(&aliases)); free(alias))
        matches = name_matches(pattern, alias);
    return matches;
}

bool globs_match_names(struct globs globs, const char *symbol, const char *aliases) {
    for (size_t i = 0; i < globs.count; i++)
        if (names_match(globs.items[i], symbol, aliases))
            return true;
    return false;
}
