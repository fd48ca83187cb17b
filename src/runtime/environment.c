#include "runtime/environment.h"

#include "runtime/requests.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static const char preload_prefix[] = "LD_PRELOAD=", arena_prefix[] = ARENA_VARIABLE "=";

// posix_spawn's child has a small stack; a larger environment than this is mapped.
enum { MOST_STACK = 8192 };

static const char *value_of(const char *variable, const char *prefix) {
    size_t length = strlen(prefix);
    return memcmp(variable, prefix, length) ? NULL : variable + length;
}

static size_t count_of(char *const *environment) {
    size_t count = 0;
    while (environment && environment[count])
        count++;
    return count;
}

bool environment_hide(char **environment) {
    size_t count = count_of(environment);
    if (count < 2)
        return false;
    char **ours = environment + count - 2;
    const char *path = value_of(ours[1], arena_prefix);
    if (!path || !value_of(ours[0], preload_prefix) || strlen(path) >= sizeof runtime.arena_path)
        return false;
    memcpy(runtime.arena_path, path, strlen(path) + 1);
    for (int i = 0; i < 2; i++)
        memset(ours[i], 0, strlen(ours[i]));
    // The auxiliary vector follows the environment's end, so the gap becomes an entry of it.
    ours[0] = NULL;
    ours[1] = (char *)AT_IGNORE;
    return true;
}

uint32_t visible_pid(void) {
    char digits[16] = "";
    uint32_t pid = 0;
    SYSTEM_CALL(SYS_readlink, "/proc/self", digits, sizeof digits - 1);
    for (const char *digit = digits; *digit; digit++)
        pid = pid * 10 + (uint32_t)(*digit - '0');
    return pid;
}

// Otherwise the loader would complain on the program's standard error.
static bool can_reach_recording(void) {
    return SYSTEM_CALL(SYS_access, runtime.settings.runtime_path, R_OK) == 0 &&
           SYSTEM_CALL(SYS_access, runtime.arena_path, R_OK | W_OK) == 0 &&
           SYSTEM_CALL(SYS_getuid) == SYSTEM_CALL(SYS_geteuid) &&
           SYSTEM_CALL(SYS_getgid) == SYSTEM_CALL(SYS_getegid);
}

static bool starts_another_recording(char *const *environment) {
    for (; environment && *environment; environment++)
        if (value_of(*environment, arena_prefix))
            return true;
    return false;
}

static bool is_unlimited(int resource) {
    struct rlimit limit = {0};
    SYSTEM_CALL(SYS_prlimit64, 0, resource, NULL, &limit);
    return limit.rlim_cur == RLIM_INFINITY;
}

static bool is_known(const char *path) {
    struct stat file = {0};
    if (SYSTEM_CALL(SYS_newfstatat, AT_FDCWD, path, &file, 0) != 0)
        return false;
    uint64_t key = program_key(&file);
    return LOAD(runtime.arena->known_programs.keys[key % KNOWN_PROGRAMS]) == key &&
           is_unlimited(RLIMIT_AS) && is_unlimited(RLIMIT_DATA) && !recorder_is_gone();
}

static bool announce_start(uint32_t pid) {
    for (size_t i = 0; i < MOST_STARTING; i++)
        if (COMPARE_AND_SWAP(runtime.arena->known_programs.starting[i], 0, pid))
            return true;
    return false;
}

static bool can_follow(int folder, const char *path, char *const *environment) {
    bool by_descriptor = folder != AT_FDCWD;
    if (!can_reach_recording()) {
        FETCH_OR(this_process()->troubles, TROUBLE_NO_ACCESS);
        return false;
    }
    // After an exec that failed, the recorder must hear that its verdict no longer stands.
    static uint32_t last_asker;
    uint32_t pid = visible_pid();
    bool is_nested = starts_another_recording(environment);
    if (!by_descriptor && !is_nested && pid != last_asker && is_known(path) && announce_start(pid))
        return true;
    struct request_slot *slot = request_open();
    if (!slot)
        return false;
    slot->pid = last_asker = pid;
    slot->number = (uint32_t)folder;
    request_write(slot, path ? path : "");
    bool follows = request_send(slot, is_nested ? REQUEST_NESTED : REQUEST_EXEC);
    request_close(slot);
    return follows;
}

static char *append(char *end, const char *text) {
    size_t length = strlen(text);
    memcpy(end, text, length + 1);
    return end + length;
}

// The loader obeys the last LD_PRELOAD, so the program's own stays as it is, and ours repeats it.
static void extend(char **extended, char *const *environment, size_t count, const char *preloaded) {
    memcpy(extended, environment, count * sizeof *extended);
    char *end = extended[count] = (char *)&extended[count + 3];
    end = append(append(end, preload_prefix), runtime.settings.runtime_path);
    extended[count + 1] = append(append(end, *preloaded ? ":" : ""), preloaded) + 1;
    append(append(extended[count + 1], arena_prefix), runtime.arena_path);
    extended[count + 2] = NULL;
}

static bool is_on_readable_page(const void *address, uintptr_t *known) {
    uintptr_t page = (uintptr_t)address / PAGE * PAGE;
    return (page && page == *known) || is_readable(*known = page);
}

// A bad one must give the program EFAULT.
static bool can_read(char *const *environment) {
    for (uintptr_t list = 0, texts = 0; environment; environment++) {
        if (!is_on_readable_page(environment, &list))
            return false;
        if (!*environment)
            break;
        if (!is_on_readable_page(*environment, &texts))
            return false;
    }
    return true;
}

bool environment_exec(struct saved *saved) {
    bool relative = saved->number == SYS_execveat;
    uint64_t arguments[] = {saved->argument[0], saved->argument[1], saved->argument[2],
                            saved->fourth_argument, saved->later_argument[0]};
    uint64_t *environment_argument = &arguments[relative ? 3 : 2];
    char *const *environment = (char *const *)*environment_argument;
    // The kernel is the first to read the path, so that a bad one fails as it would alone. That of
    // execve has been tried already.
    if (relative && (int)arguments[0] == AT_FDCWD &&
        SYSTEM_CALL(SYS_access, arguments[1], X_OK) != 0)
        return false;
    if (!can_read(environment) || !can_follow(relative ? (int)arguments[0] : AT_FDCWD,
                                              (const char *)arguments[relative], environment))
        return false;

    size_t count = count_of(environment);
    const char *preloaded = "";
    for (size_t i = 0; i < count; i++)
        if (value_of(environment[i], preload_prefix))
            preloaded = value_of(environment[i], preload_prefix);
    size_t size = (count + 3) * sizeof(char *) + sizeof preload_prefix +
                  strlen(runtime.settings.runtime_path) + 1 + strlen(preloaded) +
                  sizeof arena_prefix + sizeof runtime.arena_path;
    char **extended = size <= MOST_STACK ? __builtin_alloca(size) : map_private(size);
    if (!extended)
        return false;
    extend(extended, environment, count, preloaded);
    *environment_argument = (uintptr_t)extended;
    SYSTEM_CALL((long)saved->number, arguments[0], arguments[1], arguments[2], arguments[3],
                arguments[4]);
    if (size > MOST_STACK)
        SYSTEM_CALL(SYS_munmap, extended, size);
    return true;
}
