#include "names/aliases.h"

#include "names/demangle.h"
#include "names/names.h"

#include <ctype.h>
#include <elf.h>
#include <string.h>

bool is_own_name(const char *symbol, uint8_t info) {
    bool reserved = symbol[0] == '_' && (symbol[1] == '_' || isupper((unsigned char)symbol[1]));
    return ELF64_ST_TYPE(info) == STT_FUNC &&
           (looks_mangled(symbol) || (!reserved && ELF64_ST_BIND(info) != STB_WEAK));
}

// A constructor has two symbols that differ in a digit, as in C1 and C2, and so has a destructor.
bool is_variant_of(const char *symbol, const char *other) {
    size_t same = 0, length = length_without_suffix(symbol);
    if (length != length_without_suffix(other))
        return false;
    while (same < length && symbol[same] == other[same])
        same++;
    return same == length || (same > 1 && looks_mangled(symbol) && strchr("CD", symbol[same - 1]) &&
                              strchr("012", symbol[same]) && strchr("EIB", symbol[same + 1]) &&
                              !memcmp(symbol + same + 1, other + same + 1, length - same - 1));
}
