// The index is the LSB's .eh_frame_hdr.
#include "runtime/signal_frames.h"

#include "runtime/frame_tables.h"
#include "runtime/runtime.h"

#include <dwarf.h>
#include <elf.h>
#include <sys/mman.h>

struct index {
    uint8_t version, frames_encoding, count_encoding, entry_encoding;
    int32_t frames;
    uint32_t count;
    struct index_entry {
        int32_t start, frame; // from the index
    } entries[];
};

// Before glibc 2.34, libpthread has a return from handlers of its own.
enum { TRAMPOLINES = 3, MOST_DIVERSIONS = TRAMPOLINES + 2 };

// A table is never freed, since unwinders remember what they have found.
static struct diversion {
    uintptr_t module, code, index;
    struct index_entry *entry;
    int32_t original, diverted;
    uint32_t protection;
} diversions[MOST_DIVERSIONS];

static const Elf64_Phdr *find_segment(uintptr_t module, uint32_t type, uint64_t from) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)module;
    const Elf64_Phdr *segments = (const Elf64_Phdr *)(module + header->e_phoff);
    for (size_t i = 0; i < header->e_phnum; i++)
        if (segments[i].p_type == type && segments[i].p_vaddr + segments[i].p_memsz > from)
            return &segments[i];
    return NULL;
}

static struct index_entry *find_entry(struct index *index, uintptr_t start) {
    if (index->version != 1 || (index->frames_encoding & 7) != DW_EH_PE_udata4 ||
        index->count_encoding != DW_EH_PE_udata4 ||
        index->entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) || !index->count)
        return NULL;
    int64_t wanted = (int64_t)(start - (uintptr_t)index);
    struct index_entry *first = index->entries;
    for (uint32_t count = index->count; count > 1; count -= count / 2)
        if (first[count / 2].start <= wanted)
            first += count / 2;
    return first->start == wanted ? first : NULL;
}

static bool is_within_reach(const struct index *index, const struct frame_table *table) {
    enum { REACH = INT32_MAX - sizeof *table };
    return (uintptr_t)table - (uintptr_t)index + REACH < 2 * (uintptr_t)REACH;
}

// The runtime is usually near enough to hold it.
static struct frame_table *place_table(const struct index *index, size_t number) {
    enum { STEP = 1 << 24, TRIES = 120 };
    static struct frame_table own[MOST_DIVERSIONS];
    if (is_within_reach(index, &own[number]))
        return &own[number];
    for (uintptr_t i = 1; i <= TRIES; i++) {
        uintptr_t hint = (uintptr_t)index / PAGE * PAGE + (i % 2 ? i : -i) * STEP;
        long page = SYSTEM_CALL(SYS_mmap, hint, PAGE, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (page > 0 && is_within_reach(index, (struct frame_table *)page))
            return (struct frame_table *)page;
        if (page > 0)
            SYSTEM_CALL(SYS_munmap, page, PAGE);
    }
    return NULL;
}

static void set_entry(const struct diversion *diversion, int32_t frame) {
    uintptr_t page = (uintptr_t)&diversion->entry->frame / PAGE * PAGE;
    if (diversion->entry->frame == frame ||
        SYSTEM_CALL(SYS_mprotect, page, PAGE, PROT_READ | PROT_WRITE) != 0)
        return;
    STORE(diversion->entry->frame, frame);
    SYSTEM_CALL(SYS_mprotect, page, PAGE, diversion->protection);
}

static bool prepare(struct diversion *diversion, uintptr_t module, uintptr_t code,
                    frame_table_maker *make) {
    const Elf64_Phdr *place = find_segment(module, PT_GNU_EH_FRAME, 0),
                     *loaded = place ? find_segment(module, PT_LOAD, place->p_vaddr) : NULL;
    // The runtime cannot make its own code writable, and so its tables lie apart from that.
    if (!loaded || loaded->p_flags & PF_W || (loaded->p_flags & PF_X && is_in_runtime(code)))
        return false;
    uintptr_t bias = module - find_segment(module, PT_LOAD, 0)->p_vaddr;
    struct index *index = (struct index *)(bias + place->p_vaddr);
    struct index_entry *entry = find_entry(index, code);
    struct frame_table *table = entry ? place_table(index, (size_t)(diversion - diversions)) : NULL;
    if (!table)
        return false;
    const uint8_t *frame = make(table, code, (const uint8_t *)index + entry->frame);
    if (!frame)
        return false;
    *diversion = (struct diversion){module,
                                    code,
                                    (uintptr_t)index,
                                    entry,
                                    entry->frame,
                                    (int32_t)((uintptr_t)frame - (uintptr_t)index),
                                    PROT_READ | (loaded->p_flags & PF_X ? PROT_EXEC : 0)};
    return true;
}

static void divert(uintptr_t module, uintptr_t code, frame_table_maker *make) {
    struct diversion *diversion = diversions;
    while (diversion->code && diversion->code != code)
        if (++diversion == diversions + MOST_DIVERSIONS)
            return;
    if (diversion->code || prepare(diversion, module, code, make))
        set_entry(diversion, diversion->diverted);
}

void signal_frames_divert(const struct plan *plan, uintptr_t module) {
    if (!plan->signal_return)
        return;
    divert(module, module + plan->signal_return - 1, frame_table_for_signals);
    void (*const trampolines[TRAMPOLINES])(void) = {entry_trampoline, probe_trampoline,
                                                    syscall_trampoline};
    for (size_t i = 0; i < TRAMPOLINES; i++)
        divert((uintptr_t)__ehdr_start, (uintptr_t)trampolines[i], frame_table_for_trampoline);
}

void signal_frames_restore(uintptr_t module) {
    for (const struct diversion *each = diversions; each < diversions + MOST_DIVERSIONS; each++)
        if (each->module == module)
            set_entry(each, each->original);
}

uintptr_t signal_frames_original(uintptr_t entry) {
    for (const struct diversion *each = diversions; each < diversions + MOST_DIVERSIONS; each++)
        if (entry == each->index + (uintptr_t)each->diverted)
            return each->index + (uintptr_t)each->original;
    return entry;
}
