// The places are those of gdb's "Debugging Information in Separate Files".
#include "elf/debug_files.h"

#include "base/vec.h"
#include "elf/debuginfod.h"
#include "elf/zstd_sections.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_ROOT "/usr/lib/debug"

static char *hexadecimal(const uint8_t *bytes, ssize_t size) {
    enum { MOST_BYTES = 64 };
    if (size <= 0 || size > MOST_BYTES)
        return NULL;
    char *digits = text_of("%02x", bytes[0]);
    for (ssize_t i = 1; i < size; i++)
        text_append(&digits, "%02x", bytes[i]);
    return digits;
}

char *build_id_of(Elf *elf) {
    const void *bytes = NULL;
    ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;
    return hexadecimal(bytes, size);
}

bool is_build_id(const char *text) {
    return text && strlen(text) > 2 && !text[strspn(text, "0123456789abcdefABCDEF")];
}

char *debug_file_for(const char *build_id) {
    if (!is_build_id(build_id))
        return NULL;
    char *path = text_of(DEBUG_ROOT "/.build-id/%.2s/%s.debug", build_id, build_id + 2);
    if (access(path, R_OK) == 0)
        return path;
    free(path);
    return debuginfod_cached(build_id);
}

struct wanted {
    char *build_id;
    GElf_Word checksum; // decides where there is no build id
};

static bool is_wanted(int file, const struct wanted *wanted) {
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    char *build_id = build_id_of(elf);
    size_t size = 0;
    const uint8_t *bytes = (const uint8_t *)elf_rawfile(elf, &size);
    bool same = wanted->build_id && build_id ? strcmp(build_id, wanted->build_id) == 0
                                             : bytes && crc32_z(0, bytes, size) == wanted->checksum;
    free(build_id);
    elf_end(elf);
    return same;
}

// Takes the path, and hands it on in `found` if it is the right file's.
static int try_path(char *path, const struct wanted *wanted, char **found) {
    struct stat status;
    int file = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) : -1;
    if (file >= 0 && fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
        is_wanted(file, wanted)) {
        *found = path;
        return file;
    }
    if (file >= 0)
        close(file);
    free(path);
    return -1;
}

static int follow_link(const char *path, const char *link, const struct wanted *wanted,
                       char **found) {
    static const char *const places[][2] = {{DEBUG_ROOT, ""}, {"", ".debug/"}, {"", ""}};
    int folder = (int)(basename(path) - path), file = -1;
    for (size_t i = 0; file < 0 && i < COUNT_OF(places); i++)
        if (*places[i][0] || *places[i][1] || strcmp(link, basename(path)) != 0)
            file = try_path(text_of("%s%.*s%s%s", places[i][0], folder, path, places[i][1], link),
                            wanted, found);
    return file;
}

static int find_separate_file(Elf *elf, const char *path, char **found) {
    struct wanted wanted = {build_id_of(elf), 0};
    const char *link = dwelf_elf_gnu_debuglink(elf, &wanted.checksum);
    char *usual = text_of("%s.debug", basename(path));
    int file = try_path(debug_file_for(wanted.build_id), &wanted, found);
    if (file < 0 && (link || wanted.build_id))
        file = follow_link(path, link ? link : usual, &wanted, found);
    free(usual);
    free(wanted.build_id);
    return file;
}

// dwz moves what several debug files share into one more.
static int find_shared_file(Dwfl_Module *module, const char *path, char **found) {
    Dwarf_Addr bias;
    const char *link;
    const void *bytes = NULL;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwfl_module_getdwarf(module, &bias), &link, &bytes);
    struct wanted wanted = {hexadecimal(bytes, size), 0};
    int file = try_path(debug_file_for(wanted.build_id), &wanted, found);
    if (file < 0 && wanted.build_id) {
        char *real = *link == '/' ? NULL : realpath(path, NULL);
        int folder = real ? (int)(basename(real) - real) : 0;
        file = try_path(text_of("%.*s%s", folder, real ? real : "", link), &wanted, found);
        free(real);
    }
    free(wanted.build_id);
    return file;
}

int find_local_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                          const char *path, const char *link, GElf_Word checksum, char **found) {
    (void)data, (void)base, (void)checksum;
    GElf_Addr bias;
    GElf_Word own_checksum;
    Elf *elf = dwfl_module_getelf(module, &bias);
    if (!elf)
        return -1;
    const char *own_link = dwelf_elf_gnu_debuglink(elf, &own_checksum), *debug_path = NULL;
    path = path ? path : name;
    if (link && (!own_link || strcmp(link, own_link) != 0)) {
        dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, &debug_path);
        return without_zstd(find_shared_file(module, debug_path ? debug_path : path, found));
    }
    int copy = copy_without_zstd(elf);
    return copy >= 0 ? copy : without_zstd(find_separate_file(elf, path, found));
}

int find_no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                       const char *path, const char *link, GElf_Word checksum, char **found) {
    (void)module, (void)data, (void)name, (void)base, (void)path, (void)link, (void)checksum,
        (void)found;
    return -1;
}
