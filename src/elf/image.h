// An ELF file, read as it will lie in memory. Addresses count from its lowest one.
#ifndef TARE_ELF_IMAGE_H
#define TARE_ELF_IMAGE_H

#include "base/error.h"
#include "base/vec.h"
#include "cfi/return_rules.h"
#include "protocol/plan.h"

#include <elfutils/libdwfl.h>
#include <gelf.h>
#include <pthread.h>

struct loaded {
    struct plan_span span; // what the file holds of it
    const uint8_t *bytes;
    uint32_t flags; // PF_X and the others
};

struct section {
    const char *name;
    GElf_Shdr header;
    Elf_Scn *handle;       // NULL for one that is inferred
    struct plan_span span; // empty unless it is loaded
};

struct image {
    char *path;
    Dwfl *session;
    Dwfl_Module *module;
    Elf *elf;
    Dwarf_CFI *cfi;    // for the unwinder, which needs every register
    struct bare_file { // the file without its sections, if `cfi` is read from that
        void *bytes;
        size_t size;
        Elf *elf;
    } bare;
    GElf_Ehdr header;
    uint64_t base;
    uint32_t size, reach; // without and with its zeroed data
    bool debug_files;     // whether separate ones are looked for
    bool headerless;      // it has no section headers, so its sections are inferred
    VEC(struct loaded) segments;
    VEC(struct section) sections;
};

// Where a function's frame lies at one of its instructions: its return address is at this distance
// from the stack pointer, or from the frame pointer.
struct frame_rule {
    enum { RULE_NONE, RULE_OTHER, RULE_STACK, RULE_FRAME } base;
    int32_t offset;
};

// Close it whether or not this succeeds.
bool image_open(struct image *image, int file, const char *path, bool debug_files,
                struct error *error);
void image_close(struct image *image);

// A file's address as one of the image's, or NONE.
uint32_t image_address(const struct image *image, uint64_t address);

// The same for code at an offset in the file.
uint32_t image_code_address(const struct image *image, uint32_t offset);

const struct loaded *image_segment(const struct image *image, uint32_t address);

// NULL unless the file holds all `size` bytes.
const uint8_t *image_bytes(const struct image *image, uint32_t address, uint32_t size);
bool image_read(const struct image *image, uint32_t address, void *value, uint32_t size);

bool image_is_code(const struct image *image, uint32_t address);
const struct section *image_section(const struct image *image, const char *name);
struct unwind_index image_unwind_index(const struct image *image);
struct frame_rule image_frame_rule(const struct image *image, uint32_t address);

// In hexadecimal, to be freed; or NULL.
char *image_build_id(const struct image *image);

#define GO_REFUSAL "Go's runtime must know every address that its code runs at"
bool is_go(Elf *elf);

static inline bool span_holds(struct plan_span span, uint32_t address) {
    return address - span.address < span.size;
}

#endif
