#include "code/remarks.h"

#include "elf/debug_info.h"
#include "elf/go_header.h"

#include <string.h>

static uint64_t size_of_code(const struct code *code) {
    uint64_t size = 0;
    VEC_EACH (section, code->image.sections)
        if (section->header.sh_flags & SHF_EXECINSTR &&
            !span_holds(code->plt, section->span.address))
            size += section->span.size;
    return size;
}

// Every program has a little code that nothing describes: padding, and the compiler's start files.
// Those never call for a note, but a program's own code does even where it is as small.
static uint64_t size_of_unknown_code(const struct code *code) {
    enum { MOST_PADDING = 64, START_FILES = 256 };
    struct go_table go = go_table_of(&code->image);
    struct plan_span of_go = {image_address(&code->image, go.text), go.text_size};
    uint64_t known = START_FILES + of_go.size, size = size_of_code(code);
    VEC_EACH (chunk, code->chunks) {
        if (span_holds(of_go, chunk->span.address))
            continue;
        bool is_last = chunk + 1 == code->chunks.items + code->chunks.count;
        uint32_t gap = is_last ? 0 : chunk[1].span.address - chunk->span.address - chunk->span.size;
        known += chunk->span.size + (gap < MOST_PADDING ? gap : 0);
    }
    return size > known ? size - known : 0;
}

char *code_remarks(const struct code *code) {
    enum { LEAST_PERCENT = 10 };
    const char *name = basename(code->image.path);
    uint64_t size = size_of_code(code),
             percent = size ? size_of_unknown_code(code) * 100 / size : 0;
    char *remarks = debug_info_remark(&code->image);
    if (code->image.headerless) {
        free(remarks);
        return text_of("%s has no probes, and few names: its file is deleted or replaced, or it "
                       "has no section headers.",
                       name);
    }
    if (percent < LEAST_PERCENT)
        return remarks;
    bool stripped = !image_section(&code->image, ".symtab");
    char *all =
        text_of("%d%% of the code in %s has neither %ssymbols nor unwind tables, so it has no "
                "probes and no names%s.",
                (int)percent, name, stripped ? "" : "function ",
                stripped ? "; use a build that is not stripped" : "");
    if (remarks)
        text_append(&all, "\n%s", remarks);
    free(remarks);
    return all;
}
