// What must hold of every plan. Each check returns what is wrong, or NULL.
#ifndef TARE_TESTS_PLAN_FAULTS_H
#define TARE_TESTS_PLAN_FAULTS_H

#include "cache/analysis_file.h"
#include "plan/passes.h"
#include "plan/planner.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define EACH_ROW(type, row, plan, table)                                                           \
    for (const type *row = PLAN_TABLE(plan, table), *end_ = row + (plan)->table.count; row < end_; \
         row++)

static bool is_in_stubs(const struct plan *plan, uint32_t offset) {
    return offset - plan->code.offset < plan->code.count;
}

static const char *patch_fault(const struct plan *plan, const struct image *image,
                               const struct plan_patch *patch) {
    const uint8_t *bytes = image_bytes(image, patch->address, patch->size);
    if (!bytes || !image_is_code(image, patch->address))
        return "a patch lies outside the code";
    if (memcmp(bytes, patch->before, patch->size) != 0)
        return "a patch expects other bytes than the file's";
    if (patch->kind == PATCH_PLAIN)
        return NULL;
    uint32_t distance;
    memcpy(&distance, patch->after + patch->size - sizeof distance, sizeof distance);
    return is_in_stubs(plan, patch->address + patch->size + distance)
               ? NULL
               : "a patch leads outside the stubs";
}

static const char *patches_fault(const struct plan *plan, const struct image *image) {
    uint32_t end = 0;
    EACH_ROW (struct plan_patch, patch, plan, patches) {
        const char *fault = patch->address < end ? "patches overlap, or are out of order"
                                                 : patch_fault(plan, image, patch);
        if (fault)
            return fault;
        end = patch->address + patch->size;
    }
    return NULL;
}

static const char *origins_fault(const struct plan *plan, const struct code *code) {
    uint32_t last = 0;
    EACH_ROW (struct plan_origin, origin, plan, origins) {
        if (origin->offset < last || !is_in_stubs(plan, origin->offset))
            return "an origin is out of order, or outside the stubs";
        if (origin->resumes && !instruction_at(code, origin->address))
            return "a thread may resume inside an instruction";
        last = origin->offset;
    }
    return NULL;
}

enum cover { UNCOVERED, GATE_START, COVERED };

static const char *arrival_fault(const struct code *code, const uint8_t *covers,
                                 const struct instruction *instruction) {
    uint32_t next = instruction->address + instruction->length;
    if (instruction->marks & PINNED && covers[instruction->address] == COVERED)
        return "a patch covers a pinned instruction";
    if (is_call(instruction) && covers[next] == COVERED &&
        !(instruction_at(code, next)->marks & PADDING))
        return "a patch covers a return address";
    bool stays = !(instruction->marks & MOVED) && covers[next - 1] == UNCOVERED;
    if (stays && (instruction->kind == CALL || is_direct_jump(instruction)) &&
        instruction->target < code->image.size && covers[instruction->target] == COVERED)
        return "a branch lands inside a patch";
    return NULL;
}

static const char *arrivals_fault(const struct plan *plan, const struct code *code) {
    uint8_t *covers = zeroed(code->image.size + 1, 1);
    EACH_ROW (struct plan_patch, patch, plan, patches) {
        memset(covers + patch->address, COVERED, patch->size);
        if (patch->kind != PATCH_ISLAND)
            covers[patch->address] = GATE_START;
    }
    const char *fault = NULL;
    VEC_EACH (instruction, code->instructions)
        if (!fault)
            fault = arrival_fault(code, covers, instruction);
    free(covers);
    return fault;
}

static const char *functions_fault(const struct plan *plan, const struct code *code) {
    EACH_ROW (struct plan_function, function, plan, functions) {
        const struct chunk *chunk = chunk_at(code, function->span.address);
        const char *reason = plan_text(plan, function->skipped);
        bool probed = chunk && chunk->probing;
        if (probed == (reason && *reason))
            return "a function has not exactly one of a probe and a reason";
        if (probed && !(entry_of(code, chunk)->marks & (GATE | CALL_GATE)))
            return "a probed function has no gate";
    }
    return NULL;
}

static const char *contents_fault(const struct plan *plan, int file,
                                  const struct plan_options *options) {
    struct code code = {.options = options};
    struct error error;
    const char *fault = NULL;
    if (!image_open(&code.image, file, "module", options->scope == SCOPE_ALL, &error) ||
        !decide_probes(&code, code_analyse, &error))
        fault = "a file that was planned cannot be read again";
    fault = fault ?: patches_fault(plan, &code.image);
    fault = fault ?: origins_fault(plan, &code);
    fault = fault ?: arrivals_fault(plan, &code);
    fault = fault ?: functions_fault(plan, &code);
    code_free(&code);
    return fault;
}

// As where the analysis comes from the cache.
static void analyse_by_way_of_file(struct code *code) {
    struct code first = {0};
    struct error error;
    int file = memfd_create("analysis", MFD_CLOEXEC);
    if (!image_open(&first.image, code->file, "module", code->image.debug_files, &error))
        abort();
    code_outline(&first);
    code_analyse(&first);
    if (!analysis_write(file, &first, 1) || lseek(file, 0, SEEK_SET) != 0 ||
        !analysis_read(file, code, 1))
        abort();
    code_free(&first);
    close(file);
}

static const char *plan_fault(const struct plan *plan, int file,
                              const struct plan_options *options) {
    struct plan *again = plan_make(file, "module", options, analyse_by_way_of_file);
    bool same = plan->size == again->size && memcmp(plan, again, plan->size) == 0;
    free(again);
    if (!same)
        return "planning again, from a stored analysis, gives other bytes";
    if (plan->refusal)
        return plan->patches.count ? "a refused module has patches" : NULL;
    return contents_fault(plan, file, options);
}

#endif
