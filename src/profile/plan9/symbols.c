#include "profile/plan9/symbols.h"

#include "base/big_endian.h"
#include "base/compare.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <unistd.h>

// From a.out(6): a header of eight 32-bit words, then the text, the data and the symbols.
enum {
    AOUT_HEADER = 32,
    AOUT_TEXT_SIZE_AT = 4,
    AOUT_DATA_SIZE_AT = 8,
    AOUT_SYMBOLS_SIZE_AT = 16,
    AOUT_WIDE = 0x8000, // in the magic: addresses have 64 bits, and one follows the header
    AOUT_FIRST_MACHINE = 8,
    AOUT_LAST_MACHINE = 90,
    AOUT_TYPE_MASK = 0x7f,
};

static void add_symbol(struct symbols *symbols, const char *name, uint64_t address, uint64_t size) {
    VEC_PUSH(symbols->sorted,
             (struct symbol){text_of("%s", name), address, size, symbols->sorted.count});
}

static bool is_aout(const uint8_t *file, size_t size) {
    uint64_t magic = size < AOUT_HEADER ? 0 : big_endian_get(file, 4) & ~(uint64_t)AOUT_WIDE;
    for (uint64_t machine = AOUT_FIRST_MACHINE; machine <= AOUT_LAST_MACHINE; machine++)
        if (magic == 4 * machine * machine + 7)
            return true;
    return false;
}

// Where the next symbol starts, or NULL. A file name goes on as 16-bit numbers, up to a zero.
static const uint8_t *skip_name(const uint8_t *name, const uint8_t *end, int type) {
    const uint8_t *at = memchr(name, '\0', (size_t)(end - name));
    if (!at)
        return NULL;
    if (type != 'z' && type != 'Z')
        return at + 1;
    for (at++; end - at >= 2; at += 2)
        if (!at[0] && !at[1])
            return at + 2;
    return NULL;
}

// False where the table is cut short.
static bool read_aout(struct symbols *symbols, const uint8_t *file, size_t size) {
    size_t width = big_endian_get(file, 4) & AOUT_WIDE ? 8 : 4;
    uint64_t start = AOUT_HEADER + (width == 8 ? width : 0) +
                     big_endian_get(file + AOUT_TEXT_SIZE_AT, 4) +
                     big_endian_get(file + AOUT_DATA_SIZE_AT, 4);
    uint64_t length = big_endian_get(file + AOUT_SYMBOLS_SIZE_AT, 4);
    if (start + length > size)
        return false;
    for (const uint8_t *at = file + start, *end = at + length; at < end;) {
        if ((size_t)(end - at) <= width)
            return false;
        uint64_t address = big_endian_get(at, width);
        int type = at[width] & AOUT_TYPE_MASK;
        const uint8_t *name = at + width + 1;
        at = skip_name(name, end, type);
        if (!at)
            return false;
        if (type && strchr("TtLl", type))
            add_symbol(symbols, (const char *)name, address, 0);
    }
    return true;
}

static void read_elf_tables(struct symbols *symbols, Elf *elf, GElf_Word type) {
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != type)
            continue;
        Elf_Data *table = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int index = 0; gelf_getsym(table, index, &symbol); index++) {
            const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
            if (name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF)
                add_symbol(symbols, name, symbol.st_value, symbol.st_size);
        }
    }
}

static bool read_program(struct symbols *symbols, Elf *elf, const char *path, struct error *error) {
    if (elf_kind(elf) == ELF_K_ELF) {
        read_elf_tables(symbols, elf, SHT_DYNSYM);
        read_elf_tables(symbols, elf, SHT_SYMTAB);
        return true;
    }
    size_t size = 0;
    const uint8_t *file = (const uint8_t *)elf_rawfile(elf, &size);
    if (!file || !is_aout(file, size))
        return fail(error,
                    "%s is neither a Plan 9 nor an ELF executable; name the program that "
                    "wrote the profile",
                    path);
    return read_aout(symbols, file, size) ||
           fail(error, "%s is cut short in its symbol table; copy it again", path);
}

static int by_address(const void *first, const void *second) {
    const struct symbol *a = first, *b = second;
    return COMPARE_KEYS((a->address, a->order), (b->address, b->order));
}

bool symbols_read(struct symbols *symbols, const char *path, struct error *error) {
    *symbols = (struct symbols){0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (descriptor < 0)
        return fail(error, "cannot read %s: %s", path, strerror(errno));
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    bool ok = read_program(symbols, elf, path, error);
    elf_end(elf);
    close(descriptor);
    VEC_SORT(symbols->sorted, by_address);
    return ok;
}

// Plan 9's and Go's linkers put a symbol after the last function.
static bool ends_the_text(const struct symbol *symbol) {
    return !strcmp(symbol->name, "etext") || !strcmp(symbol->name, "runtime.etext");
}

const struct symbol *symbols_find(const struct symbols *symbols, uint64_t address) {
    size_t low = 0, high = symbols->sorted.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (symbols->sorted.items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    const struct symbol *symbol = low ? &symbols->sorted.items[low - 1] : NULL;
    if (!symbol || ends_the_text(symbol))
        return NULL;
    return !symbol->size || address - symbol->address < symbol->size ? symbol : NULL;
}

void symbols_free(struct symbols *symbols) {
    VEC_EACH (symbol, symbols->sorted)
        free(symbol->name);
    VEC_FREE(symbols->sorted);
}
