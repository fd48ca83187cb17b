#include "unwind/code_files.h"

#include "base/compare.h"
#include "base/file.h"
#include "base/now.h"
#include "process/tracee.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define VDSO "[vdso]"

static struct code_file *add_file(struct code_files *files, const char *path, int descriptor) {
    struct code_file *file = zeroed(1, sizeof *file);
    file->path = text_of("%s", path);
    file->descriptor = descriptor;
    file->number = (uint32_t)VEC_PUSH(files->all, file);
    return file;
}

struct code_file *code_file_named(struct code_files *files, const char *name, uint64_t owner) {
    uint32_t *number = map_at(&files->number_of, text_hash(name), owner);
    if (*number == NONE)
        *number = add_file(files, name, -1)->number;
    return files->all.items[*number];
}

static int by_address(const void *left, const void *right) {
    const struct unwind_entry *a = left, *b = right;
    return COMPARE_KEYS((a->span.address), (b->span.address));
}

static void read_tables(struct code_file *file) {
    struct error ignored;
    file->is_elf = image_open(&file->image, file->descriptor, file->path, false, &ignored);
    if (!file->is_elf) {
        image_close(&file->image);
        return;
    }
    file->go = go_table_of(&file->image);
    if (has_unwind_index(&file->image))
        return;
    file->functions = read_unwind_entries(&file->image);
    VEC_SORT(file->functions, by_address);
}

// The kernel's own library has no file, so one is made.
static struct code_file *copy_vdso(struct code_files *files, uint32_t tid,
                                   const struct mapping *mapping) {
    size_t size = mapping->end - mapping->start;
    struct code_file *file = code_file_named(files, VDSO, size);
    if (file->descriptor >= 0)
        return file;
    char *bytes = zeroed(size, 1);
    if (tracee_read((pid_t)tid, mapping->start, bytes, size) &&
        (file->descriptor = memfd_create("vdso", MFD_CLOEXEC)) >= 0 &&
        write_all(file->descriptor, bytes, size) && fstat(file->descriptor, &file->status) == 0)
        read_tables(file);
    free(bytes);
    return file;
}

// The first page holds the headers and the build's id.
static uint64_t hash_first_page(int descriptor) {
    char page[4096];
    ssize_t size = pread(descriptor, page, sizeof page, 0);
    return hash_bytes(HASH_START, page, size < 0 ? 0 : (size_t)size);
}

bool code_file_is_intact(const struct code_file *file) {
    struct stat now;
    return fstat(file->descriptor, &now) == 0 && now.st_size == file->status.st_size &&
           (memcmp(&now.st_mtim, &file->status.st_mtim, sizeof now.st_mtim) == 0 ||
            hash_first_page(file->descriptor) == file->first_page);
}

static int open_mapping(uint32_t tid, const struct mapping *mapping) {
    int file = mapping_open(tid, mapping);
    struct stat status;
    if (file < 0 && stat(mapping->path, &status) == 0 && status.st_ino == mapping->inode &&
        S_ISREG(status.st_mode)) // the process has ended
        file = open(mapping->path, O_RDONLY | O_CLOEXEC);
    return file;
}

// An inode cannot pass to another file while it is held open here.
struct code_file *code_file_mapped(struct code_files *files, uint32_t tid,
                                   const struct mapping *mapping) {
    if (strcmp(mapping->path, VDSO) == 0)
        return copy_vdso(files, tid, mapping);
    uint32_t known = map_get(&files->number_of, mapping->inode, mapping->device);
    if (known != NONE && code_file_is_intact(files->all.items[known]))
        return files->all.items[known];
    char magic[SELFMAG] = "";
    int descriptor = mapping->inode ? open_mapping(tid, mapping) : -1;
    if (descriptor < 0 || pread(descriptor, magic, SELFMAG, 0) != SELFMAG ||
        memcmp(magic, ELFMAG, SELFMAG) != 0) {
        struct code_file *named = code_file_named(files, mapping->path, 0);
        named->unreadable = descriptor < 0 && mapping->inode;
        if (descriptor >= 0)
            close(descriptor);
        return named;
    }
    struct code_file *file = add_file(files, mapping->path, descriptor);
    *map_at(&files->number_of, mapping->inode, mapping->device) = file->number;
    fstat(descriptor, &file->status);
    file->first_page = hash_first_page(descriptor);
    read_tables(file);
    return file;
}

static int locate(const void *key, const void *item) {
    const uint32_t *address = key;
    const struct unwind_entry *entry = item;
    return *address < entry->span.address ? -1 : !span_holds(entry->span, *address);
}

uint32_t code_file_function(const struct code_file *file, uint32_t address) {
    struct go_frame go;
    if (go_table_frame(&file->go, file->image.base + address, &go))
        return image_address(&file->image, go.start);
    struct unwind_entry indexed;
    if (find_unwind_entry(&file->image, address, &indexed))
        return indexed.span.address;
    const struct unwind_entry *entry =
        file->functions.count
            ? bsearch(&address, file->functions.items, file->functions.count, sizeof *entry, locate)
            : NULL;
    return entry ? entry->span.address : NONE;
}
