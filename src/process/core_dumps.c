#include "process/core_dumps.h"

#include "base/now.h"
#include "process/registers.h"
#include "process/task.h"

#include <fcntl.h>
#include <gelf.h>
#include <glob.h>
#include <stdio.h>
#include <sys/procfs.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PATTERN_SIZE = 256 };

static bool read_pattern(char pattern[PATTERN_SIZE]) {
    read_proc(pattern, PATTERN_SIZE, "/proc/sys/kernel/core_pattern");
    pattern[strcspn(pattern, "\n")] = '\0';
    return *pattern && *pattern != '|' && *pattern != '@';
}

bool core_dumps_are_files(void) {
    char pattern[PATTERN_SIZE];
    return read_pattern(pattern);
}

// The note has a count and the size of a page, a row for each mapping, and then their paths.
static void find_mapping(const char *note, size_t size, struct fault *fault) {
    struct {
        uint64_t count, page_size;
    } head;
    struct {
        uint64_t start, end, page;
    } row;
    if (size <= sizeof head || note[size - 1])
        return;
    memcpy(&head, note, sizeof head);
    if (head.count > (size - sizeof head) / sizeof row)
        return;
    const char *rows = note + sizeof head, *path = rows + head.count * sizeof row;
    for (size_t i = 0; i < head.count && path < note + size; i++, path += strlen(path) + 1) {
        memcpy(&row, rows + i * sizeof row, sizeof row);
        if (fault->address < row.start || fault->address >= row.end)
            continue;
        snprintf(fault->file, sizeof fault->file, "%s", path);
        fault->file_offset = (int64_t)(row.page * head.page_size + fault->address - row.start);
    }
}

// The thread that died comes first.
static void read_notes(Elf_Data *notes, struct fault *fault) {
    GElf_Nhdr note;
    for (size_t at = 0, name, content; (at = gelf_getnote(notes, at, &note, &name, &content));) {
        const char *bytes = (const char *)notes->d_buf + content;
        struct elf_prstatus status;
        struct user_regs_struct registers;
        if (note.n_type == NT_FILE)
            find_mapping(bytes, note.n_descsz, fault);
        if (note.n_type != NT_PRSTATUS || note.n_descsz != sizeof status || fault->tid)
            continue;
        memcpy(&status, bytes, sizeof status);
        memcpy(&registers, status.pr_reg, sizeof registers);
        fault->tid = (uint32_t)status.pr_pid;
        fault->signal = status.pr_cursig;
        fault->address = registers_ip(&registers);
    }
}

static struct fault fault_in_dump(const char *path) {
    struct fault fault = {.file_offset = -1};
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return fault;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ, NULL);
    GElf_Ehdr header;
    GElf_Phdr first;
    if (gelf_getehdr(elf, &header) && header.e_type == ET_CORE && gelf_getphdr(elf, 0, &first) &&
        first.p_type == PT_NOTE)
        read_notes(elf_getdata_rawchunk(elf, (int64_t)first.p_offset, first.p_filesz, ELF_T_NHDR),
                   &fault);
    elf_end(elf);
    close(file);
    return fault;
}

void add_faults_from_dumps(faults_t *faults, uint64_t start_unix_ns) {
    char pattern[PATTERN_SIZE + 1];
    if (!read_pattern(pattern))
        return;
    for (char *at = pattern; (at = strchr(at, '%')); at += at[1] ? 2 : 1)
        memset(at, '*', at[1] ? 2 : 1);
    memcpy(pattern + strlen(pattern), "*", sizeof "*"); // core_uses_pid adds an ending
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat status;
        if (stat(found.gl_pathv[i], &status) != 0 || !S_ISREG(status.st_mode) ||
            ((uint64_t)status.st_mtime + 2) * SECOND < start_unix_ns) // a file's clock is coarse
            continue;
        struct fault fault = fault_in_dump(found.gl_pathv[i]);
        if (fault.tid)
            VEC_PUSH(*faults, fault);
    }
    globfree(&found);
}
