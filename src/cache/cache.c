#include "cache/cache.h"

#include "base/descriptors.h"
#include "base/file.h"
#include "base/map.h"
#include "base/now.h"
#include "base/plan_name.h"
#include "cache/analysis_file.h"
#include "cache/folder.h"
#include "elf/debug_files.h"
#include "elf/debug_info.h"
#include "plan/intercepts.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

enum { RESTAMP_SECONDS = 60, LARGE_MODULE = 1 << 20 };

#define ANALYSIS_SUFFIX ".tare-analysis"

static uint64_t mix_globs(uint64_t hash, struct globs globs) {
    for (size_t i = 0; i < globs.count; i++)
        hash = hash_bytes(hash, globs.items[i], strlen(globs.items[i]) + 1);
    return hash_bytes(hash, &globs.count, sizeof globs.count);
}

static uint64_t mix_status(uint64_t hash, const struct stat *status) {
    const int64_t facts[] = {(int64_t)status->st_ino, status->st_size,
                             status->st_mtim.tv_sec,  status->st_mtim.tv_nsec,
                             status->st_ctim.tv_sec,  status->st_ctim.tv_nsec};
    return hash_bytes(hash, facts, sizeof facts);
}

static uint64_t mix_file(uint64_t hash, const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? mix_status(hash, &status) : hash;
}

// A plan holds for one file, one build of tare, and the debug file that was installed then.
static uint64_t identity_of(int file, const char *id) {
    struct stat status = {0};
    fstat(file, &status);
    uint64_t hash = mix_file(mix_status(0, &status), "/proc/self/exe");
    char *debug_file = id ? debug_file_for(id) : NULL;
    if (debug_file)
        hash = mix_file(hash, debug_file);
    free(debug_file);
    return hash;
}

// A file that changes keeps its place, so rebuilding a program does not fill the cache.
static char *place_for(const char *path, uint64_t choices, const char *suffix) {
    char *folder = cache_folder();
    if (!folder)
        return NULL;
    char tool[PATH_MAX] = ""; // two installations must not evict each other's plans
    ssize_t length = readlink("/proc/self/exe", tool, sizeof tool);
    uint64_t hash = hash_bytes(choices, tool, length < 0 ? 0 : (size_t)length);
    char *place = text_of("%s/%.64s.%016" PRIx64 "%s", folder, basename(path),
                          hash_bytes(hash, path, strlen(path)), suffix);
    free(folder);
    return place;
}

static char *place_of(const char *path, const struct plan_options *options, bool with_names) {
    const uint8_t choices[] = {(uint8_t)options->scope,
                               options->positions,
                               options->ticks,
                               options->boot,
                               options->whole_runtime,
                               with_names && options->heap,
                               with_names && options->locks,
                               options->tracing,
                               options->timed.count > 0};
    uint64_t hash = hash_bytes(HASH_START, choices, sizeof choices);
    const struct globs patterns[] = {options->excluded, options->timed, options->ready,
                                     options->traced};
    bool names_matter = with_names && options->scope != SCOPE_HOOKS;
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        hash = mix_globs(hash, names_matter ? patterns[i] : (struct globs){0});
    return place_for(path, hash, PLAN_FILE_SUFFIX);
}

// A file's time says when it was last used. Its nanoseconds are set to this number once the file
// is known to be intact. Writing to the file changes them, and a restart, which may have lost
// writes, changes the number. So a large plan need not be read to be trusted.
static long intact_stamp(void) {
    char boot[64] = "";
    int file = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    bool known = file >= 0 && read(file, boot, sizeof boot - 1) > 0;
    if (file >= 0)
        close(file);
    return (long)((known ? text_hash(boot) : now_ns()) % SECOND);
}

static void stamp(int file) {
    futimens(file, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, {time(NULL), intact_stamp()}});
}

void stored_plan_free(struct stored_plan *stored) {
    if (stored->file < 0) {
        free(stored->plan);
    } else {
        if (stored->plan)
            munmap(stored->plan, stored->trailer.plan_size);
        close(stored->file);
    }
}

// One call provides the pages for much less than a fault on each.
static void *populated(size_t size) {
    char *memory = zeroed(1, size);
    size_t within_page = (uintptr_t)memory % (size_t)getpagesize();
    madvise(memory - within_page, within_page + size, MADV_POPULATE_WRITE);
    return memory;
}

// A sealed file in memory with the same bytes, or -1.
static int copy_of(int file, const char *place, size_t size) {
    int copy = memfd_create(basename(place), MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (copy < 0 || (sendfile(copy, file, &(off_t){0}, size) == (ssize_t)size &&
                     fcntl(copy, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE) == 0))
        return copy;
    close(copy);
    return -1;
}

static bool load(int file, const char *place, struct stored_plan *stored) {
    const struct plan_trailer *trailer = &stored->trailer;
    if (trailer->mapping.distance && trailer->plan_size > LARGE_PLAN) {
        fcntl(file, F_SETLEASE, F_RDLCK); // keeps writers out, as far as the kernel will
        stored->file = file;
    } else if (trailer->mapping.distance && !trailer->mapping.block_offset) {
        stored->file = copy_of(file, place, trailer->plan_size);
    }
    if (stored->file < 0) {
        stored->plan = populated(trailer->plan_size);
        return read_at(file, stored->plan, trailer->plan_size, trailer->mapping.block_offset);
    }
    void *plan = mmap(NULL, trailer->plan_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, stored->file,
                      (off_t)trailer->mapping.block_offset);
    stored->plan = plan == MAP_FAILED ? NULL : plan;
    return stored->plan;
}

static bool is_intact(int file, const struct stored_plan *stored) {
    struct stat status;
    if (fstat(file, &status) != 0)
        return false;
    bool stamped = status.st_mtim.tv_nsec == intact_stamp();
    if (!(stamped && stored->file >= 0) &&
        !plan_file_is_intact(file, &stored->trailer, stored->plan))
        return false;
    if (!stamped || time(NULL) - status.st_mtime > RESTAMP_SECONDS)
        stamp(file);
    return true;
}

static bool find_at(const char *place, int module, struct stored_plan *found) {
    int file = place ? open(place, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (file < 0)
        return false;
    struct stored_plan stored = {.file = -1};
    bool good = plan_file_read_trailer(file, &stored.trailer) && load(file, place, &stored) &&
                is_intact(file, &stored) &&
                stored.trailer.identity ==
                    identity_of(module, plan_text(stored.plan, stored.plan->build_id));
    if (stored.file != file)
        close(file);
    if (good)
        *found = stored;
    else
        stored_plan_free(&stored);
    return good;
}

// Patterns, --heap and --locks choose functions by name. Mostly they name nothing in a module, and
// there they change nothing. This is where the plan lies that suits all such options, or NULL. A
// plan for less than the whole module does not list all its names.
static char *place_without_names(const struct plan_source *source) {
    const struct plan_options *options = &source->options;
    bool has_names = options->excluded.count || options->timed.count || options->ready.count ||
                     options->traced.count || options->heap || options->locks;
    return options->scope == SCOPE_ALL && has_names ? place_of(source->path, options, false) : NULL;
}

static bool names_apply(const struct plan *plan, const struct plan_options *options) {
    const struct plan_function *functions = PLAN_TABLE(plan, functions);
    for (uint32_t i = 0; i < plan->functions.count; i++) {
        const char *symbol = plan_text(plan, functions[i].symbol);
        const char *aliases = plan_text(plan, functions[i].aliases);
        if (intercept_kind(symbol, aliases, options, true) ||
            globs_match_names(options->excluded, symbol, aliases) ||
            globs_match_names(options->timed, symbol, aliases) ||
            globs_match_names(options->traced, symbol, aliases) ||
            globs_match_names(options->ready, symbol, aliases))
            return true;
    }
    return false;
}

// The second name saves matching the patterns again. It leads to this very file, and not to one
// that replaces it.
static void add_name(const char *place, const char *name) {
    unlink(name);
    link(place, name);
}

static bool has_gained_debug_info(const struct plan *plan, const struct plan_source *source) {
    if (!plan->lacks_debug_info)
        return false;
    struct image image;
    struct error ignored;
    bool gained = image_open(&image, source->file, source->path, true, &ignored) &&
                  !debug_info_is_lacking(&image);
    image_close(&image);
    return gained;
}

bool cache_find(const struct plan_source *source, struct stored_plan *found) {
    char *place = place_of(source->path, &source->options, true), *plain = NULL;
    bool good = find_at(place, source->file, found);
    if (!good && place && find_at(plain = place_without_names(source), source->file, found)) {
        good = !names_apply(found->plan, &source->options);
        if (good)
            add_name(plain, place);
        else
            stored_plan_free(found);
    }
    if (good && has_gained_debug_info(found->plan, source)) {
        stored_plan_free(found);
        good = false;
    }
    free(plain);
    free(place);
    return good;
}

struct writing {
    const struct plan_source *source;
    const struct plan *plan;
    struct plan_trailer trailer;
};

static bool fill(int file, void *context) {
    struct writing *writing = context;
    int module = writing->plan->size > LARGE_PLAN ? writing->source->file : -1;
    if (!plan_file_write(file, writing->plan, module, &writing->trailer))
        return false;
    stamp(file);
    return true;
}

bool cache_keep(const struct plan_source *source, struct stored_plan *stored) {
    char *place = place_of(source->path, &source->options, true),
         *plain = place_without_names(source);
    struct writing writing = {source, stored->plan, stored->trailer};
    writing.trailer.identity =
        identity_of(source->file, plan_text(stored->plan, stored->plan->build_id));
    struct error ignored;
    struct stored_plan mapped;
    bool kept = place && file_replace_by(place, fill, &writing, false, &ignored);
    if (kept) {
        if (plain && !names_apply(stored->plan, &source->options))
            add_name(place, plain);
        if (writing.trailer.mapping.distance && find_at(place, source->file, &mapped)) {
            stored_plan_free(stored);
            *stored = mapped;
        }
    }
    free(plain);
    free(place);
    return kept;
}

struct analysed {
    const struct code *code;
    uint64_t identity;
};

static bool fill_with_analysis(int file, void *context) {
    const struct analysed *analysed = context;
    return analysis_write(file, analysed->code, analysed->identity);
}

static bool recall_analysis(const char *place, struct code *code, uint64_t identity) {
    int file = open(place, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    bool recalled = analysis_read(file, code, identity);
    futimens(file, NULL);
    close(file);
    return recalled;
}

// Debug information may go unread where descriptors are short.
void cache_analyse(struct code *code) {
    const struct image *image = &code->image;
    struct stat status = {0};
    fstat(code->file, &status);
    char *place = status.st_size < LARGE_MODULE
                      ? NULL
                      : place_for(image->path, image->debug_files, ANALYSIS_SUFFIX);
    char *build_id = image_build_id(image);
    struct analysed analysed = {code, identity_of(code->file, build_id)};
    if (!place || !recall_analysis(place, code, analysed.identity)) {
        struct error ignored;
        bool doubtful = descriptors_are_short();
        code_analyse(code);
        if (place && !code->lacks_debug_info && !doubtful && !descriptors_are_short())
            file_replace_by(place, fill_with_analysis, &analysed, false, &ignored);
    }
    free(build_id);
    free(place);
}
