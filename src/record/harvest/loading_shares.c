#include "record/harvest/loading_shares.h"

#include "base/arithmetic.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <unistd.h>

// Rough nanoseconds, of which only the ratios matter.
enum {
    EXEC_COST = 600000, // of starting any program, which goes to the program itself
    FILE_COST = 100000, // of finding a file and mapping it
    PAGE_COST = 2000,   // of copying a page in order to relocate it
    LOOKUP_COST = 700,  // of finding a symbol
    PAGE_SIZE = 4096,
};

struct library {
    uint32_t module;
    uint64_t name; // hashed, or 0
    uint64_t cost;
    bool binds_now;
    VEC(uint64_t) needed;
};

static void read_dynamic(struct library *library, Elf *elf, Elf_Data *data, size_t strings) {
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry); i++) {
        const char *name = entry.d_tag == DT_NEEDED || entry.d_tag == DT_SONAME
                               ? elf_strptr(elf, strings, entry.d_un.d_val)
                               : NULL;
        if (name && entry.d_tag == DT_NEEDED)
            VEC_PUSH(library->needed, text_hash(basename(name)));
        else if (name)
            library->name = text_hash(name);
        library->binds_now |= entry.d_tag == DT_BIND_NOW ||
                              (entry.d_tag == DT_FLAGS && entry.d_un.d_val & DF_BIND_NOW);
    }
}

// The loader remembers its last lookup, and linkers sort relocations to suit it.
static uint64_t relocation_cost(Elf_Data *data) {
    uint64_t cost = 0, symbol = 0, page = 0;
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
        uint64_t wanted = GELF_R_SYM(relocation.r_info);
        cost += wanted && wanted != symbol ? LOOKUP_COST : 0;
        cost += !wanted && relocation.r_offset / PAGE_SIZE != page ? PAGE_COST : 0;
        symbol = wanted;
        page = relocation.r_offset / PAGE_SIZE;
    }
    return cost;
}

static struct library read_library(const struct profile *profile, uint32_t module) {
    const char *path = profile->modules.items[module].path;
    struct library library = {module, text_hash(basename(path)), .cost = FILE_COST};
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ, NULL);
    uint64_t calls_cost = 0; // of those that may be bound lazily
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        if (header.sh_type == SHT_DYNAMIC)
            read_dynamic(&library, elf, elf_getdata(section, NULL), header.sh_link);
        if (header.sh_type == SHT_RELA && header.sh_flags & SHF_ALLOC)
            *(header.sh_info ? &calls_cost : &library.cost) +=
                relocation_cost(elf_getdata(section, NULL));
    }
    library.cost += library.binds_now ? calls_cost : 0;
    elf_end(elf);
    if (file >= 0)
        close(file);
    return library;
}

void share_loading(struct profile *profile, struct boot_phase loading, const uint32_t *modules,
                   size_t count) {
    VEC(struct library) libraries = {0};
    struct map needed = {0}, seen = {0};
    uint64_t all = 0;
    for (size_t i = 0; i < count; i++) {
        if (map_get(&seen, modules[i], 0) != NONE)
            continue;
        *map_at(&seen, modules[i], 0) = 0;
        struct library library = read_library(profile, modules[i]);
        bool is_program = library.module == loading.module;
        if (is_program || map_get(&needed, library.name, 0) != NONE) {
            VEC_EACH (name, library.needed)
                *map_at(&needed, *name, 0) = 0;
            all += library.cost += is_program ? EXEC_COST : 0;
            VEC_PUSH(libraries, (struct library){library.module, .cost = library.cost});
        }
        VEC_FREE(library.needed);
    }
    uint64_t start = loading.start_ns;
    VEC_EACH (library, libraries) {
        uint64_t ns = scale(loading.ns, library->cost, all);
        VEC_PUSH(profile->boot,
                 (struct boot_phase){profile_text(profile, "library"), library->module, start, ns});
        start += ns;
    }
    VEC_FREE(libraries);
    map_free(&needed);
    map_free(&seen);
}
