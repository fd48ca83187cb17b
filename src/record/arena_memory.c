#include "record/arena_memory.h"

#include "base/huge_pages.h"
#include "protocol/arena_segment.h"
#include "protocol/rows.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

// A segment cannot grow.
static const uint64_t ROOM_FOR_METERS = 1ULL << 42;

static uint64_t tables_end(const struct recorder *recorder) {
    return table_offset(&recorder->settings, ARENA_THREADS);
}

// A file under a limit could be refused room for its meters later.
static bool files_are_limited(const struct recorder *recorder) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
           limit.rlim_cur < tables_end(recorder) + ROOM_FOR_METERS;
}

// Linux lets a segment be attached after its removal, so it never outlasts its users.
static void *map_segment(struct recorder *recorder, int file) {
    size_t size = tables_end(recorder) + ROOM_FOR_METERS;
    int id = shmget(IPC_PRIVATE, size, SHM_NORESERVE | S_IRUSR | S_IWUSR);
    if (id < 0)
        return MAP_FAILED;
    void *arena = shmat(id, NULL, 0);
    int cause = errno;
    shmctl(id, IPC_RMID, NULL);
    const struct arena_segment segment = {id, size};
    if (arena == MAP_FAILED) {
        errno = cause;
    } else if (pwrite(file, &segment, sizeof segment, 0) == sizeof segment) {
        madvise(arena, size, MADV_DONTDUMP);
        recorder->segment_size = size;
        return arena;
    } else {
        shmdt(arena);
    }
    return MAP_FAILED;
}

static void *map_file(const struct recorder *recorder, int file) {
    return ftruncate(file, (off_t)tables_end(recorder)) == 0
               ? map_for_huge_pages(file, 0, arena_size(&recorder->settings))
               : MAP_FAILED;
}

void recorder_close_arena(struct recorder *recorder) {
    if (recorder->arena)
        munmap(recorder->arena,
               recorder->segment_size ? recorder->segment_size : arena_size(&recorder->settings));
    if (recorder->arena_file >= 0)
        close(recorder->arena_file);
    recorder->arena = NULL;
    recorder->arena_file = -1;
    recorder->segment_size = 0;
}

bool recorder_use_arena(struct recorder *recorder, int file, struct error *error) {
    recorder_close_arena(recorder);
    recorder->arena_file = file;
    sighandler_t too_large = signal(SIGXFSZ, SIG_IGN);
    // A process that is attached to may be another user's, who could not reach a segment.
    void *arena = file < 0 ? MAP_FAILED
                  : files_are_limited(recorder) && !recorder->options.target
                      ? map_segment(recorder, file)
                      : map_file(recorder, file);
    signal(SIGXFSZ, too_large);
    if (arena == MAP_FAILED)
        return fail(error,
                    "there is no room for the recording's %zu MB of address space (%s); raise "
                    "ulimit -v and -f",
                    arena_size(&recorder->settings) >> 20, strerror(errno));
    fchmod(file, S_IRUSR | S_IWUSR);
    fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK); // or the recorder could be made to fault
    recorder->arena = arena;
    recorder->arena->settings = recorder->settings;
    recorder->arena->stopped = !recorder->on;
    return true;
}

void *arena_map_part(const struct recorder *recorder, uint64_t offset, size_t size) {
    if (recorder->segment_size)
        return offset + size <= recorder->segment_size ? (char *)recorder->arena + offset : NULL;
    if (offset + size > tables_end(recorder) &&
        ftruncate(recorder->arena_file, (off_t)(offset + size)) != 0)
        return NULL;
    void *part = map_for_huge_pages(recorder->arena_file, offset, size);
    return part == MAP_FAILED ? NULL : part;
}

void arena_unmap_part(const struct recorder *recorder, void *part, size_t size) {
    if (!recorder->segment_size)
        munmap(part, size);
}

void arena_discard_part(const struct recorder *recorder, uint64_t offset, size_t size) {
    if (recorder->segment_size)
        madvise((char *)recorder->arena + offset, size, MADV_REMOVE);
    else
        fallocate(recorder->arena_file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset,
                  (off_t)size);
}
