#include "runtime/offers.h"

#include "runtime/requests.h"
#include "runtime/timing.h"

#include <fcntl.h>
#include <sys/stat.h>

static struct {
    uint32_t count;
    bool reads_mappings;
    struct {
        const struct link_map *map;
        struct module_offer offer;
    } items[MOST_OFFERS];
} answers;

// The runtime itself gets no probes.
static bool is_worth_asking(const struct link_map *map) {
    return map->l_ld != _DYNAMIC && *map->l_name;
}

static void write_queries(char *data, const struct link_map *first) {
    size_t used = 0;
    answers.count = 0;
    for (const struct link_map *map = first; map && answers.count < MOST_OFFERS;
         map = map->l_next) {
        struct module_query query = {map->l_addr, (uintptr_t)map->l_ld};
        size_t name_size = strlen(map->l_name) + 1;
        if (used + sizeof query + name_size > REQUEST_SIZE)
            return;
        if (map != first && !is_worth_asking(map))
            continue;
        memcpy(data + used, &query, sizeof query);
        memcpy(data + used + sizeof query, map->l_name, name_size);
        used += sizeof query + name_size;
        answers.items[answers.count++].map = map;
    }
}

// The time since the thread entered the runtime is reported apart from the probes' cost.
static void count_as_planning(void) {
    uint64_t before = local.thread->runtime_ticks;
    runtime_leave(INSIDE_RUNTIME);
    local.thread->planning_ticks += local.thread->runtime_ticks - before;
}

static struct request_slot *ask(enum request_kind kind, const struct link_map *first) {
    struct request_slot *slot = request_open();
    if (!slot)
        return NULL;
    write_queries(request_data(runtime.arena, slot), first);
    slot->number = answers.count;
    slot->offset = local_offset();
    request_post(slot, kind);
    return slot;
}

struct request_slot *offers_join(void) {
    return ask(REQUEST_PROCESS, runtime.loader->r_map);
}

bool offers_receive(struct request_slot *slot) {
    if (!slot)
        return false;
    const char *data = request_data(runtime.arena, slot);
    bool answered = request_await(slot);
    count_as_planning();
    if (!answered)
        answers.count = 0;
    for (uint32_t i = 0; i < answers.count; i++) {
        memcpy(&answers.items[i].offer, data + i * sizeof(struct module_offer),
               sizeof(struct module_offer));
        answers.reads_mappings |= answers.items[i].offer.reads_mappings;
    }
    request_close(slot);
    return answered;
}

static const struct module_offer *find(const struct link_map *map) {
    for (uint32_t i = 0; i < answers.count; i++)
        if (answers.items[i].map == map)
            return &answers.items[i].offer;
    return NULL;
}

const struct module_offer *offer_for(const struct link_map *map) {
    if (!find(map))
        offers_receive(ask(REQUEST_MODULES, map));
    return find(map);
}

void offers_forget(void) {
    answers.count = 0;
}

bool mappings_are_read(void) {
    return answers.reads_mappings;
}

static void write_number(char *text, uint32_t number) {
    size_t digits = 1;
    for (uint32_t rest = number; rest >= 10; rest /= 10)
        digits++;
    for (text[digits] = '\0'; digits--; number /= 10)
        text[digits] = (char)('0' + number % 10);
}

// It lies beside the arena, among the recorder's descriptors. Under another /proc that path could
// lead anywhere, so the inode is checked.
long offer_open(const struct module_offer *offer) {
    char path[sizeof runtime.arena_path + sizeof "4294967295"];
    size_t length = strlen(runtime.arena_path);
    if (offer->file < 0 || !length)
        return -1;
    while (length && runtime.arena_path[length - 1] != '/')
        length--;
    memcpy(path, runtime.arena_path, length);
    write_number(path + length, (uint32_t)offer->file);
    long file = SYSTEM_CALL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status = {0};
    if (file < 0 || (SYSTEM_CALL(SYS_newfstatat, file, "", &status, AT_EMPTY_PATH) == 0 &&
                     status.st_ino == offer->inode))
        return file;
    SYSTEM_CALL(SYS_close, file);
    return -1;
}
