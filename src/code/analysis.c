#include "code/analysis.h"

#include "code/known_names.h"
#include "code/remarks.h"
#include "code/sources.h"

#include <string.h>

static void mark_by_name(struct chunk *chunk) {
    if (is_copied_at_run_time(chunk->symbol))
        chunk->unsafe = "its program may copy it elsewhere";
    if (!chunk->unsafe && chunk->symbol && strcmp(chunk->symbol, "_dl_debug_state") == 0)
        chunk->hook = HOOK_LOADER;
}

void code_outline(struct code *code) {
    find_chunks(code);
    read_relocations(code);
}

void code_analyse(struct code *code) {
    decode_chunks(code);
    find_targets(code);
    trace_flow(code);
    find_exports(code);
    VEC_EACH (chunk, code->chunks)
        mark_by_name(chunk);
    find_live_registers(code);
    code->sources = zeroed(code->chunks.count, sizeof *code->sources);
    if (!code->image.debug_files)
        return;
    for (struct unit unit = {0}; next_unit(&code->image, &unit);)
        add_unit_sources(code, &unit, code->sources);
    char *remarks = code_remarks(code);
    VEC_PUSH(code->texts, remarks);
    code->remarks = remarks;
    code->lacks_debug_info = debug_info_is_lacking(&code->image);
}
