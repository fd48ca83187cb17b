#include "record/stops/exec_rights.h"

#include "process/registers.h"
#include "process/task.h"
#include "process/tracee.h"

#include <elf.h>
#include <limits.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/stat.h>

enum { WORD = sizeof(uint64_t), PAGE = 4096, MOST_AUXILIARIES = 64, LONG_MODE_SEGMENT = 0x33 };

// The kernel gives execveat this number too, once it has succeeded.
bool has_just_made_exec(const struct user_regs_struct *registers) {
    return registers_call(registers) == SYS_execve && !registers->rax &&
           registers->cs == LONG_MODE_SEGMENT;
}

static uint64_t value_of(const Elf64_auxv_t *vector, uint64_t type) {
    while (vector->a_type != AT_NULL && vector->a_type != type)
        vector++;
    return vector->a_un.a_val;
}

static uint64_t find_system_call(uint32_t tid, uint64_t vdso) {
    uint8_t page[PAGE];
    for (; vdso && tracee_read((pid_t)tid, vdso, page, sizeof page); vdso += PAGE) {
        const uint8_t *found = memmem(page, sizeof page, "\x0f\x05", SYSCALL_SIZE);
        if (found)
            return vdso + (uint64_t)(found - page);
    }
    return 0;
}

// The name that was given may be a script's, or that of a descriptor which is now closed.
static bool names_program(uint32_t tid, uint64_t address) {
    char name[PATH_MAX] = "", path[PATH_MAX + 32];
    for (size_t i = 0; i + 1 < sizeof name; i++)
        if (!tracee_read((pid_t)tid, address + i, &name[i], 1) || !name[i])
            break;
    struct stat named, running;
    snprintf(path, sizeof path, "/proc/%u/%s/%s", tid, *name == '/' ? "root" : "cwd", name);
    if (stat(path, &named) != 0)
        return false;
    snprintf(path, sizeof path, "/proc/%u/exe", tid);
    return stat(path, &running) == 0 && named.st_dev == running.st_dev &&
           named.st_ino == running.st_ino;
}

enum exec_rights exec_keep_rights(uint32_t tid, struct user_regs_struct registers) {
    static const char itself[] = "/proc/self/exe";
    Elf64_auxv_t vector[MOST_AUXILIARIES + 2] = {0};
    if (!read_proc((char *)vector, MOST_AUXILIARIES * sizeof *vector, "/proc/%u/auxv", tid))
        return RIGHTS_IN_DOUBT; // its file cannot be read, and so neither can its memory
    if (!value_of(vector, AT_SECURE) || value_of(vector, AT_EUID) != value_of(vector, AT_UID) ||
        value_of(vector, AT_EGID) != value_of(vector, AT_GID))
        return RIGHTS_KEPT;
    uint64_t count;
    registers.rip = find_system_call(tid, value_of(vector, AT_SYSINFO_EHDR));
    if (!registers.rip || !tracee_read((pid_t)tid, registers.rsp, &count, sizeof count))
        return RIGHTS_IN_DOUBT;
    registers.rdi = value_of(vector, AT_EXECFN);
    if (!names_program(tid, registers.rdi)) {
        registers.rdi = registers.rsp - sizeof itself;
        if (!tracee_write((pid_t)tid, registers.rdi, itself, sizeof itself))
            return RIGHTS_IN_DOUBT;
    }
    registers.rax = SYS_execve;
    registers.rsi = registers.rsp + WORD;
    registers.rdx = registers.rsi + (count + 1) * WORD;
    return ptrace(PTRACE_SETREGS, tid, 0, &registers) == 0 ? RIGHTS_REQUESTED : RIGHTS_IN_DOUBT;
}
