#include "record/launch/executable.h"

#include "base/descriptors.h"
#include "elf/image.h"
#include "elf/machine.h"
#include "process/mappings.h"
#include "process/task.h"
#include "record/unprobed.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { MOST_INTERPRETERS = 5, FIRST_LINE = 256 }; // as in the kernel

static struct verdict refuse(const char *reason) {
    return (struct verdict){.reason = reason};
}

static struct verdict sample(const char *reason) {
    return (struct verdict){.reason = reason, .sampled = true};
}

static bool has_soname(Elf *elf, const GElf_Phdr *dynamic) {
    Elf_Data *data =
        elf_getdata_rawchunk(elf, (int64_t)dynamic->p_offset, dynamic->p_filesz, ELF_T_DYN);
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry); i++)
        if (entry.d_tag == DT_SONAME)
            return true;
    return false;
}

static struct verdict judge_loader(Elf *elf, int file) {
    char loader[PATH_SIZE] = "";
    bool is_loader = false;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_INTERP &&
            pread(file, loader, sizeof loader - 1, (off_t)segment.p_offset) < 0)
            return refuse(NULL);
        is_loader |= segment.p_type == PT_DYNAMIC && !*loader && has_soname(elf, &segment);
    }
    if (!*loader)
        return is_loader ? (struct verdict){.followed = true} : sample("it is linked statically");
    if (strstr(loader, "ld-musl"))
        return sample("it uses musl, and tare's runtime needs glibc's loader");
    return strstr(loader, LOADER_NAME) ? (struct verdict){.followed = true}
                                       : sample("it does not use glibc's loader");
}

static struct verdict judge_contents(int file) {
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ, NULL);
    GElf_Ehdr header;
    struct verdict verdict = refuse(NULL);
    if (gelf_getehdr(elf, &header)) {
        verdict = header.e_ident[EI_CLASS] != ELFCLASS64 ? refuse("it is a 32-bit program")
                  : !machine_runs(&header) ? refuse("it is not an " MACHINE_NAME " program")
                  : is_go(elf)             ? sample(GO_REFUSAL)
                                           : judge_loader(elf, file);
    }
    elf_end(elf);
    return verdict;
}

// A build runs the same few programs again and again, and each waits for this.
static struct verdict judge_or_recall(int file, const struct stat *status) {
    static __thread struct judged {
        struct stat status;
        struct verdict verdict;
    } recent[32];
    struct judged *judged = &recent[status->st_ino % COUNT_OF(recent)];
    if (judged->status.st_ino != status->st_ino || judged->status.st_dev != status->st_dev ||
        judged->status.st_size != status->st_size ||
        memcmp(&judged->status.st_ctim, &status->st_ctim, sizeof status->st_ctim) != 0)
        *judged = (struct judged){*status, judge_contents(file)};
    return judged->verdict;
}

static struct verdict judge_elf(int file) {
    struct stat status;
    if (fstat(file, &status) != 0)
        return refuse(NULL);
    if ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
        (status.st_mode & S_ISGID && status.st_gid != getgid()))
        return refuse("it is set-user-id or set-group-id");
    if (getuid() && fgetxattr(file, "security.capability", NULL, 0) > 0)
        return refuse("its file grants it capabilities");
    struct verdict verdict = judge_or_recall(file, &status);
    verdict.key = verdict.followed ? program_key(&status) : 0;
    return verdict;
}

// The probes reserve gigabytes of address space for each thread, and touch little of it. Under a
// limit they take a third at most, which must do for one thread.
static const char *lack_of_address_space(uint32_t pid) {
    static const char *const limits[] = {"Max address space", "Max data size"};
    const uint64_t ample = 30ULL << 30;
    char text[4096];
    read_proc(text, sizeof text, "/proc/%u/limits", pid);
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        const char *line = strstr(text, limits[i]);
        uint64_t limit = line ? strtoull(line + strlen(limits[i]), NULL, 10) : 0;
        if (limit && limit < ample)
            return "its limit on memory (ulimit -v or -d) leaves no room for the recording";
    }
    read_proc(text, sizeof text, "/proc/sys/vm/overcommit_memory");
    return *text == '2'
               ? "strict overcommit (vm.overcommit_memory=2) leaves no room for the recording"
               : NULL;
}

static struct verdict judge_path(uint32_t pid, int folder, const char *path) {
    char line[FIRST_LINE];
    for (int depth = 0; depth < MOST_INTERPRETERS; depth++, folder = AT_FDCWD) {
        int file = open_as(pid, folder, path);
        if (file < 0 && errno == EMFILE)
            return refuse(NO_DESCRIPTORS);
        if (file < 0)
            return refuse(depth ? NULL : "its file cannot be read");
        ssize_t length = pread(file, line, sizeof line - 1, 0);
        line[length < 0 ? 0 : length] = '\0';
        bool is_script = strncmp(line, "#!", 2) == 0;
        struct verdict verdict = is_script ? refuse(NULL) : judge_elf(file);
        close(file);
        const char *lack = verdict.followed ? lack_of_address_space(pid) : NULL;
        if (lack)
            return sample(lack);
        if (depth)
            verdict.key = 0;
        if (!is_script)
            return verdict;
        char *interpreter = line + 2 + strspn(line + 2, " \t");
        interpreter[strcspn(interpreter, " \t\n")] = '\0';
        path = interpreter;
    }
    return refuse(NULL);
}

struct verdict judge_executable(const struct recorder *recorder, uint32_t pid, int folder,
                                const char *path) {
    struct verdict verdict = judge_path(pid, folder, path);
    verdict.sampled &= unprobed_are_wanted(&recorder->options);
    return verdict;
}

void verdict_add_gap(struct verdict verdict, const char *path, struct profile *profile) {
    if (verdict.reason)
        profile_add_gap(profile, basename(path), GAP_ALL, "%s has no probes (%s)", basename(path),
                        verdict.reason);
}

char *verdict_note(struct verdict verdict, const char *path) {
    return text_of("%s %s: %s.", basename(path),
                   verdict.sampled ? "was sampled without probes, so its calls are not counted"
                                   : "was not recorded",
                   verdict.reason);
}
