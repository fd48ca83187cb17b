// Each line is a start and a size in hexadecimal, then a name. Later lines replace earlier ones.
#include "record/sample/perf_map.h"

#include "base/map.h"
#include "base/now.h"
#include "process/mappings.h"
#include "process/task.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BLOCK_BITS = 12,
    LARGEST_CODE = 16 << 20,
    LONGEST_NAME = 1000,
    LARGEST_FILE = 256 << 20,
    MOST_LINKS = 1 << 22,
    BUFFER_SIZE = 64 << 10,
};

// Each block of addresses has a list of the entries that reach into it, latest first.
struct link {
    uint32_t entry, next;
};

struct perf_map {
    int folder, file;
    uint32_t pid; // as the process knows itself
    uid_t owner;
    time_t born;
    off_t read;
    bool in_long_line;
    VEC(struct named_code) entries;
    VEC(struct link) links;
    struct map first_link;
};

static time_t birth_of(uint32_t pid) {
    struct timespec uptime;
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    return time(NULL) - uptime.tv_sec +
           (time_t)task_stat_field(pid, STAT_START_TIME) / sysconf(_SC_CLK_TCK);
}

struct perf_map *perf_map_open(uint32_t pid, uint32_t tid) {
    enum { ROUNDING = 2 }; // seconds
    char text[4096];
    read_proc(text, sizeof text, "/proc/%u/status", pid);
    const char *users = strstr(text, "\nUid:");
    struct perf_map *map = zeroed(1, sizeof *map);
    *map = (struct perf_map){.folder = open_as(tid, AT_FDCWD, "/tmp"),
                             .file = -1,
                             .pid = task_own_id(pid, pid),
                             .owner = users ? (uid_t)strtoul(strchr(users, ':') + 1, NULL, 10)
                                            : geteuid(),
                             .born = birth_of(pid) - ROUNDING};
    return map;
}

// Anybody can write to /tmp, and an earlier process may have had this pid.
static int open_file(const struct perf_map *map) {
    char name[32];
    snprintf(name, sizeof name, "perf-%u.map", map->pid);
    int file = openat(map->folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    struct stat status;
    if (file < 0 ||
        (fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
         (status.st_uid == map->owner || !status.st_uid) && status.st_mtime >= map->born))
        return file;
    close(file);
    return -1;
}

static void add_line(struct perf_map *map, char *line) {
    uint64_t start = strtoull(line, &line, 16), size = strtoull(line, &line, 16);
    if (*line != ' ' || !size || size > LARGEST_CODE || start + size < start ||
        map->links.count > MOST_LINKS || !*(line += strspn(line, " ")))
        return;
    uint32_t entry = (uint32_t)VEC_PUSH(
        map->entries, (struct named_code){start, size, text_of("%.*s", LONGEST_NAME, line)});
    for (uint64_t block = start >> BLOCK_BITS; block <= (start + size - 1) >> BLOCK_BITS; block++) {
        uint32_t *first = map_at(&map->first_link, block, 0);
        *first = (uint32_t)VEC_PUSH(map->links, (struct link){entry, *first});
    }
}

// A line that is not yet whole is read again next time. Returns whether there may be more.
static bool read_lines(struct perf_map *map) {
    char buffer[BUFFER_SIZE];
    ssize_t size = pread(map->file, buffer, sizeof buffer, map->read);
    char *line = buffer;
    for (char *end; size > 0 && (end = memchr(line, '\n', (size_t)(buffer + size - line)));
         line = end + 1) {
        *end = '\0';
        if (!map->in_long_line)
            add_line(map, line);
        map->in_long_line = false;
    }
    bool full = size == sizeof buffer;
    map->in_long_line |= full && line == buffer;
    map->read += full && line == buffer ? size : line - buffer;
    return full;
}

void perf_map_update(struct perf_map *map) {
    if (map->file < 0 && map->folder >= 0)
        map->file = open_file(map);
    while (map->file >= 0 && map->read < LARGEST_FILE && read_lines(map))
        continue;
}

void perf_map_close(struct perf_map *map) {
    perf_map_update(map);
    if (map->file >= 0)
        close(map->file);
    if (map->folder >= 0)
        close(map->folder);
    map->file = map->folder = -1;
}

uint32_t perf_map_find(const struct perf_map *map, uint64_t address) {
    for (uint32_t link = map_get(&map->first_link, address >> BLOCK_BITS, 0); link != NONE;
         link = map->links.items[link].next) {
        const struct named_code *code = perf_map_entry(map, map->links.items[link].entry);
        if (address - code->start < code->size)
            return map->links.items[link].entry;
    }
    return NONE;
}

const struct named_code *perf_map_entry(const struct perf_map *map, uint32_t number) {
    return &map->entries.items[number];
}
