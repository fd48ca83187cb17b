#include "code/known_names.h"

#include <string.h>

// Each pattern is a whole name, or a beginning and a star.
static bool is_among(const char *symbol, const char *const *patterns) {
    for (; symbol && *patterns; patterns++) {
        const char *pattern = *patterns, *name = symbol;
        while (*pattern && *pattern == *name)
            pattern++, name++;
        if (*pattern == '*' || *pattern == *name)
            return true;
    }
    return false;
}

#define IS_AMONG(symbol, ...) is_among(symbol, (const char *const[]){__VA_ARGS__, NULL})

bool is_start_up_code(const char *symbol) {
    return IS_AMONG(symbol, "_start", "_init", "_fini", "frame_dummy", "register_tm_clones",
                    "deregister_tm_clones", "__do_global_dtors_aux", "_dl_relocate_static_pie");
}

bool is_cold_part(const char *symbol) {
    const char *suffix = strstr(symbol, ".cold");

    return suffix && (!suffix[5] || suffix[5] == '.');
}

bool returns_twice(const char *symbol) {
    return IS_AMONG(symbol, "setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp", "getcontext", "vfork",
                    "__vfork");
}

bool loads_modules(const char *symbol) {
    return IS_AMONG(symbol, "dlopen", "dlmopen");
}

bool reads_its_arguments(const char *symbol) {
    return IS_AMONG(symbol, "memcpy", "memmove", "mempcpy", "memcmp", "bcmp", "bcopy", "memchr",
                    "memmem", "__memcpy_chk", "__memmove_chk", "write", "fwrite", "crc32*",
                    "adler32*", "XXH*", "MD5*", "SHA1*", "SHA2*", "SHA5*", "HMAC_Update",
                    "EVP_Digest", "EVP_DigestUpdate");
}

const char *why_untouchable(const char *symbol) {
    if (returns_twice(symbol))
        return "it returns twice";
    if (IS_AMONG(symbol, "clone", "__clone", "clone3", "__clone3", "__start_context",
                 "__restore_rt"))
        return "it runs on another stack than its caller's";
    if (IS_AMONG(symbol, "mcount", "_mcount", "__fentry__", "__morestack*", "_dl_tlsdesc*"))
        return "it has a calling convention of its own";
    return NULL;
}

bool is_copied_at_run_time(const char *symbol) {
    return IS_AMONG(symbol, "Builtins_*", "v8_code_start*", "v8_Default_embedded_blob*", "_kDart*");
}

bool is_left_out(const char *symbol) {
    // std::string and the steps of std::map: a compiler inlines them or not, as it happens.
    if (IS_AMONG(symbol, "_ZNSt7__cxx1112basic_string*", "_ZNKSt7__cxx1112basic_string*", "_ZNSs*",
                 "_ZNKSs*", "_ZNSt3__112basic_string*", "_ZNKSt3__112basic_string*",
                 "_ZSt18_Rb_tree_*"))
        return true;
    return IS_AMONG(symbol, "memchr", "memcmp", "memcpy", "memmove", "mempcpy", "memrchr", "memset",
                    "bcmp", "strcat", "strchr", "strcmp", "strcpy", "strlen", "strncmp", "strncpy",
                    "strnlen", "strrchr", "stpcpy", "__mem*", "__tls_get_addr", "_IO_*", "_dl_*",
                    "__libc_*", "__lll_*", "__nptl_*", "__nss_*", "_nss_*", "__call_tls_dtors",
                    "__cxa_finalize", "__gxx_personality*");
}
