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

static uintptr_t page_of(const struct diversion *diversion) {
    return (uintptr_t)&diversion->entry->frame / PAGE * PAGE;
}

// Entries in one page are changed together.
static void set_entries(uintptr_t module, bool diverted) {
    const struct diversion *open = NULL;
    for (const struct diversion *each = diversions; each < diversions + MOST_DIVERSIONS; each++) {
        int32_t frame = diverted ? each->diverted : each->original;
        if (each->module != module || each->entry->frame == frame)
            continue;
        if (!open || page_of(open) != page_of(each)) {
            if (open)
                SYSTEM_CALL(SYS_mprotect, page_of(open), PAGE, open->protection);
            open = SYSTEM_CALL(SYS_mprotect, page_of(each), PAGE, PROT_READ | PROT_WRITE) ? NULL
                                                                                          : each;
        }
        if (open)
            STORE(each->entry->frame, frame);
    }
    if (open)
        SYSTEM_CALL(SYS_mprotect, page_of(open), PAGE, open->protection);
}

static void prepare(struct diversion *diversion, uintptr_t module, uintptr_t code,
                    frame_table_maker *make) {
    const Elf64_Phdr *place = find_segment(module, PT_GNU_EH_FRAME, 0),
                     *loaded = place ? find_segment(module, PT_LOAD, place->p_vaddr) : NULL;
    // The runtime cannot make its own code writable, and so its tables lie apart from that.
    if (!loaded || loaded->p_flags & PF_W || (loaded->p_flags & PF_X && is_in_runtime(code)))
        return;
    uintptr_t bias = module - find_segment(module, PT_LOAD, 0)->p_vaddr;
    struct index *index = (struct index *)(bias + place->p_vaddr);
    struct index_entry *entry = find_entry(index, code);
    struct frame_table *table = entry ? place_table(index, (size_t)(diversion - diversions)) : NULL;
    if (!table)
        return;
    const uint8_t *frame = make(table, code, (const uint8_t *)index + entry->frame);
    if (!frame)
        return;
    *diversion = (struct diversion){module,
                                    code,
                                    (uintptr_t)index,
                                    entry,
                                    entry->frame,
                                    (int32_t)((uintptr_t)frame - (uintptr_t)index),
                                    PROT_READ | (loaded->p_flags & PF_X ? PROT_EXEC : 0)};
}

static void add_diversion(uintptr_t module, uintptr_t code, frame_table_maker *make) {
    struct diversion *diversion = diversions;
    while (diversion->code && diversion->code != code)
        if (++diversion == diversions + MOST_DIVERSIONS)
            return;
    if (!diversion->code)
        prepare(diversion, module, code, make);
}

static void divert_trampolines(void) {
    void (*const trampolines[TRAMPOLINES])(void) = {entry_trampoline, probe_trampoline,
                                                    syscall_trampoline};
    for (size_t i = 0; i < TRAMPOLINES; i++)
        add_diversion((uintptr_t)__ehdr_start, (uintptr_t)trampolines[i],
                      frame_table_for_trampoline);
    set_entries((uintptr_t)__ehdr_start, true);
}

void signal_frames_divert(const struct plan *plan, uintptr_t module) {
    if (!plan->signal_return)
        return;
    add_diversion(module, module + plan->signal_return - 1, frame_table_for_signals);
    set_entries(module, true);
    divert_trampolines();
}

void signal_frames_restore(uintptr_t module) {
    set_entries(module, false);
}

uintptr_t signal_frames_original(uintptr_t entry) {
    for (const struct diversion *each = diversions; each < diversions + MOST_DIVERSIONS; each++)
        if (entry == each->index + (uintptr_t)each->diverted)
            return each->index + (uintptr_t)each->original;
    return entry;
}
