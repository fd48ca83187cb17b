#include "runtime/offers.h"

#include "runtime/requests.h"

#include <fcntl.h>
#include <sys/stat.h>

static uint32_t count;
static bool reads_mappings;
static struct {
    const struct link_map *map;
    struct module_offer offer;
} answers[MOST_OFFERS];

// The runtime itself gets no probes.
static bool is_worth_asking(const struct link_map *map) {
    return map->l_ld != _DYNAMIC && *map->l_name;
}

static void write_queries(char *data, const struct link_map *first) {
    size_t used = 0;
    count = 0;
    for (const struct link_map *map = first; map && count < MOST_OFFERS; map = map->l_next) {
        struct module_query query = {map->l_addr, (uintptr_t)map->l_ld};
        size_t name_size = strlen(map->l_name) + 1;
        if (used + sizeof query + name_size > REQUEST_SIZE)
            return;
        if (map != first && !is_worth_asking(map))
            continue;
        memcpy(data + used, &query, sizeof query);
        memcpy(data + used + sizeof query, map->l_name, name_size);
        used += sizeof query + name_size;
        answers[count++].map = map;
    }
}

static void ask(const struct link_map *first) {
    struct request_slot *slot = request_open();
    if (!slot)
        return;
    char *data = request_data(runtime.arena, slot);
    write_queries(data, first);
    slot->number = count;
    slot->offset = local_offset();
    if (!request_send(slot, REQUEST_MODULES))
        count = 0;
    for (uint32_t i = 0; i < count; i++) {
        memcpy(&answers[i].offer, data + i * sizeof(struct module_offer),
               sizeof(struct module_offer));
        reads_mappings |= answers[i].offer.reads_mappings;
    }
    request_close(slot);
}

static const struct module_offer *find(const struct link_map *map) {
    for (uint32_t i = 0; i < count; i++)
        if (answers[i].map == map)
            return &answers[i].offer;
    return NULL;
}

const struct module_offer *offer_for(const struct link_map *map) {
    if (!find(map))
        ask(map);
    return find(map);
}

void offers_forget(void) {
    count = 0;
}

bool mappings_are_read(void) {
    return reads_mappings;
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
