#include "record/stops/foresight.h"

#include "base/map.h"
#include "base/vec.h"
#include "cache/folder.h"
#include "process/tracee.h"
#include "record/stops/ignored_signals.h"
#include "record/stops/remainders.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <gelf.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum trait { THREADS = 1, FRAGILE_WAITS = 2, HANDLERS = 4 };

// A program that calls only signal() often does so to ignore one.
static unsigned trait_of(const char *import) {
    static const struct {
        const char *glob;
        enum trait trait;
    } imports[] = {
        {"pthread_create", THREADS},
        {"thrd_create", THREADS},
        {"_ZNSt6thread15_M_start_thread*", THREADS},
        {"epoll_*wait*", FRAGILE_WAITS},
        {"sigtimedwait", FRAGILE_WAITS},
        {"sigwaitinfo", FRAGILE_WAITS},
        {"semop", FRAGILE_WAITS},
        {"semtimedop", FRAGILE_WAITS},
        {"sigaction", HANDLERS},
    };
    for (size_t i = 0; import && i < COUNT_OF(imports); i++)
        if (*import == *imports[i].glob && fnmatch(imports[i].glob, import, 0) == 0)
            return imports[i].trait;
    return 0;
}

static unsigned traits_in(Elf *elf, Elf_Scn *section) {
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM)
        return 0;
    Elf_Data *symbols = elf_getdata(section, NULL);
    unsigned traits = 0;
    GElf_Sym symbol;
    for (int i = 1; gelf_getsym(symbols, i, &symbol); i++)
        if (symbol.st_shndx == SHN_UNDEF)
            traits |= trait_of(elf_strptr(elf, header.sh_link, symbol.st_name));
    return traits;
}

bool program_may_forbid_stops(const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    unsigned traits = 0;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        traits |= traits_in(elf, section);
    elf_end(elf);
    close(file);
    return traits == (THREADS | FRAGILE_WAITS);
}

bool process_forbids_stops(pid_t pid) {
    tids_t tids = tracee_list_threads(pid);
    struct exposed_thread *threads = zeroed(tids.count, sizeof *threads);
    struct exposure exposure = {0};
    bool forbids = false;
    for (size_t i = 0; i < tids.count && !forbids; i++) {
        struct task task = {.pid = (uint32_t)pid, .tid = (uint32_t)tids.items[i]};
        task_wait(&task, 'S');
        exposure_add(&exposure, &threads[i], &task);
        forbids = unfinishable_call(task.tid, &task.call);
    }
    for (size_t i = 0; i < tids.count && !forbids; i++) {
        struct task task = {.pid = (uint32_t)pid, .tid = (uint32_t)tids.items[i]};
        forbids = exposure_forbids_stop(&exposure, &threads[i], &task, true);
    }
    free(threads);
    VEC_FREE(tids);
    return forbids;
}

// NULL where there is no cache.
static char *mark_for(const char *command) {
    char *folder = cache_folder();
    char *mark =
        folder ? text_of("%s/%016" PRIx64 ".needs-positions", folder, text_hash(command)) : NULL;
    free(folder);
    return mark;
}

bool take_mark_for(const char *command) {
    char *mark = mark_for(command);
    bool taken = mark && unlink(mark) == 0;
    free(mark);
    return taken;
}

bool leave_mark_for(const char *command) {
    char *mark = mark_for(command);
    int file = mark ? open(mark, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR) : -1;
    free(mark);
    return file >= 0 && close(file) == 0;
}
