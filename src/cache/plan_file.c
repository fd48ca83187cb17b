#include "cache/plan_file.h"

#include "base/file.h"

#include <gelf.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

// A process copies fewer pages than this as quickly as it maps them anew.
enum { LEAST_PATCHED_PAGES = 8 };

// Large parts pass through a buffer of this size. The checksum of the pages depends on it.
enum { PIECE = 1 << 20 };

bool read_at(int file, void *bytes, size_t size, uint64_t offset) {
    return pread(file, bytes, size, (off_t)offset) == (ssize_t)size;
}

static bool write_at(int file, const void *bytes, size_t size, uint64_t offset) {
    return lseek(file, (off_t)offset, SEEK_SET) >= 0 && write_all(file, bytes, size);
}

static Elf *open_elf(int module) {
    elf_version(EV_CURRENT);
    return elf_begin(module, ELF_C_READ_MMAP, NULL);
}

static bool mentions_mappings(const char *start, size_t size) {
    static const char word[] = "maps";
    const size_t length = sizeof word - 1;
    const char *end = start + size;
    for (const char *at = start + 2; at < end; at += length) {
        if (!(at = memmem(at, (size_t)(end - at), word, length)))
            break;
        bool stands_alone = !at[-1] && at + length < end && !at[length];
        if (stands_alone || at[-1] == '/' || (at[-1] == 's' && at[-2] == '/'))
            return true;
    }
    return false;
}

bool module_reads_mappings(int module) {
    Elf *elf = open_elf(module);
    size_t size = 0;
    const char *bytes = elf_rawfile(elf, &size);
    bool found = false;
    GElf_Phdr segment;
    for (int i = 0; bytes && !found && gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_offset < size)
            found = mentions_mappings(bytes + segment.p_offset,
                                      MIN(segment.p_filesz, size - segment.p_offset));
    elf_end(elf);
    return found;
}

static size_t count_patched_pages(const struct plan *plan) {
    const struct plan_patch *patches = PLAN_TABLE(plan, patches);
    size_t count = 0;
    for (uint32_t i = 0; i < plan->patches.count; i++)
        count += !i || patches[i].address / CODE_PAGE != patches[i - 1].address / CODE_PAGE;
    return count;
}

// The pages from the first patch to the last. They must be plain pages of the file, all in one
// segment of code, and followed by another segment that keeps the file's name in /proc.
static void choose_text(const struct plan *plan, int module, struct plan_mapping *mapping) {
    if (count_patched_pages(plan) < LEAST_PATCHED_PAGES)
        return;
    const struct plan_patch *first = PLAN_TABLE(plan, patches);
    const struct plan_patch *last = first + plan->patches.count - 1;
    uint64_t start = plan->base + (uint64_t)first->address / CODE_PAGE * CODE_PAGE;
    uint64_t end =
        plan->base + ((uint64_t)last->address + last->size + CODE_PAGE - 1) / CODE_PAGE * CODE_PAGE;
    size_t overlapping = 0, following = 0;
    Elf *elf = open_elf(module);
    GElf_Phdr segment, text = {0};
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type != PT_LOAD || segment.p_vaddr + segment.p_memsz <= start)
            continue;
        if (segment.p_vaddr >= end)
            following += segment.p_filesz > 0;
        else if (!overlapping++)
            text = segment;
    }
    elf_end(elf);
    if (overlapping != 1 || !following || text.p_flags != (PF_R | PF_X) ||
        text.p_filesz != text.p_memsz)
        return;
    mapping->text = (struct plan_span){(uint32_t)(start - plan->base), (uint32_t)(end - start)};
    mapping->text_offset = text.p_offset + start - text.p_vaddr;
}

static uint64_t hash_text(const uint8_t *text, size_t size, uint64_t hash) {
    for (size_t done = 0; done < size; done += PIECE)
        hash = XXH3_64bits_withSeed(text + done, MIN(PIECE, size - done), hash);
    return hash;
}

// A private mapping of the module's pages, or NULL if they are not those that were planned.
static uint8_t *patched_text(const struct plan *plan, int module,
                             const struct plan_mapping *mapping) {
    uint8_t *text = mmap(NULL, mapping->text.size, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_POPULATE, module, (off_t)mapping->text_offset);
    if (text == MAP_FAILED)
        return NULL;
    const struct plan_patch *patch = PLAN_TABLE(plan, patches);
    for (uint32_t i = 0; i < plan->patches.count; i++, patch++) {
        uint8_t *code = text + (patch->address - mapping->text.address);
        if (memcmp(code, patch->before, patch->size) != 0) {
            munmap(text, mapping->text.size);
            return NULL;
        }
        patch_write(code, patch, (uint32_t)mapping->distance);
    }
    return text;
}

static bool write_text(int file, const struct plan *plan, int module, struct plan_mapping *mapping,
                       uint64_t *hash) {
    choose_text(plan, module, mapping);
    uint8_t *text = mapping->text.size ? patched_text(plan, module, mapping) : NULL;
    if (!text) {
        *mapping = (struct plan_mapping){.distance = mapping->distance};
        return true;
    }
    mapping->block_offset = mapping->text_offset + mapping->text.size;
    *hash = hash_text(text, mapping->text.size, 0);
    bool written = write_at(file, text, mapping->text.size, mapping->text_offset);
    munmap(text, mapping->text.size);
    return written;
}

static uint64_t checksum_of(const struct plan_trailer *trailer, const struct plan *plan,
                            uint64_t text_hash) {
    uint64_t hash = XXH3_64bits_withSeed(plan, trailer->plan_size, text_hash);
    return XXH3_64bits_withSeed(trailer, offsetof(struct plan_trailer, checksum), hash);
}

bool plan_file_write(int file, const struct plan *plan, int module, struct plan_trailer *trailer) {
    struct plan_mapping *mapping = &trailer->mapping;
    uint64_t hash = 0;
    *mapping =
        (struct plan_mapping){.distance = (int32_t)fixup_amount(label_of(plan), FIXUP_MODULE)};
    if (mapping->distance && module >= 0 && !write_text(file, plan, module, mapping, &hash))
        return false;
    trailer->plan_size = plan->size;
    trailer->checksum = checksum_of(trailer, plan, hash);
    return write_at(file, plan, plan->size, mapping->block_offset) &&
           write_all(file, trailer, sizeof *trailer);
}

bool plan_file_read_trailer(int file, struct plan_trailer *trailer) {
    struct stat status;
    if (fstat(file, &status) != 0 || (size_t)status.st_size < sizeof *trailer)
        return false;
    uint64_t end = (uint64_t)status.st_size - sizeof *trailer;
    return read_at(file, trailer, sizeof *trailer, end) &&
           trailer->plan_size >= sizeof(struct plan) && trailer->plan_size <= end &&
           trailer->mapping.block_offset == end - trailer->plan_size;
}

bool plan_file_is_intact(int file, const struct plan_trailer *trailer, const struct plan *plan) {
    const struct plan_mapping *mapping = &trailer->mapping;
    uint8_t *piece = mapping->text.size ? zeroed(1, PIECE) : NULL;
    uint64_t hash = 0;
    bool read = true;
    for (size_t done = 0; read && done < mapping->text.size; done += PIECE) {
        size_t size = MIN(PIECE, mapping->text.size - done);
        read = read_at(file, piece, size, mapping->text_offset + done);
        hash = hash_text(piece, size, hash);
    }
    free(piece);
    return read && trailer->checksum == checksum_of(trailer, plan, hash);
}
