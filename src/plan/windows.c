#include "plan/windows.h"

#include "code/machine.h"

enum { LOOK_BACK = 8 };

static bool is_spare(const struct windows *windows, uint32_t address) {
    return address < windows->code->image.size && windows->spare[address / 8] >> address % 8 & 1;
}

static void set_spare(struct windows *windows, uint32_t address, uint32_t size, bool spare) {
    for (; size; size--, address++) {
        uint8_t *byte = &windows->spare[address / 8], bit = (uint8_t)(1 << address % 8);
        *byte = spare ? *byte | bit : *byte & (uint8_t)~bit;
    }
}

void windows_release(struct windows *windows, const struct instruction *instruction) {
    set_spare(windows, instruction->address, instruction->length, true);
}

struct windows windows_begin(struct code *code) {
    return (struct windows){code, zeroed(code->image.size / 8 + 1, 1)};
}

static bool can_move(const struct instruction *instruction) {
    return !(instruction->marks & (FIXED | PADDING | MOVED)) && !is_call(instruction);
}

static bool is_stuck_short(const struct instruction *jump) {
    return is_direct_jump(jump) && (jump->marks & (SHORT | MOVED | HAS_ISLAND)) == SHORT;
}

// The next short jump to `target` that cannot yet be redirected, after `from` or from the start.
static struct instruction *next_stuck_jump(const struct code *code, const struct chunk *chunk,
                                           const struct instruction *target,
                                           struct instruction *from) {
    if (!(target->marks & TARGETED))
        return NULL;
    if (from) {
        from++;
    } else {
        from = (struct instruction *)target;
        while (from > first_of(code, chunk) &&
               target->address - from->address <= SHORT_REACH + SHORT_JUMP_SIZE)
            from--;
    }
    for (; from < end_of(code, chunk) && from->address <= target->address + SHORT_REACH; from++)
        if (from->target == target->address && is_stuck_short(from))
            return from;
    return NULL;
}

// Whether control can do without this instruction's old place, once `first` to `last` have moved.
static bool can_vacate(const struct code *code, const struct chunk *chunk,
                       const struct instruction *instruction, const struct instruction *first,
                       const struct instruction *last) {
    if (instruction->marks & PINNED || instruction == first_of(code, chunk))
        return false;
    for (struct instruction *jump = NULL; (jump = next_stuck_jump(code, chunk, instruction, jump));)
        if (jump < first || jump > last)
            return false;
    return true;
}

static bool can_move_run(const struct code *code, const struct chunk *chunk,
                         const struct instruction *first, const struct instruction *last) {
    for (const struct instruction *each = first; each <= last; each++)
        if (!can_move(each) || (each > first && !can_vacate(code, chunk, each, first, last)))
            return false;
    return true;
}

static void move_run(struct windows *windows, struct instruction *first,
                     const struct instruction *last) {
    for (; first <= last; first++) {
        first->marks |= MOVED | COPIED;
        windows_release(windows, first);
    }
}

// The last instruction that must move for `size` bytes at `first` to be free, or NULL.
static struct instruction *extent(const struct windows *windows, const struct chunk *chunk,
                                  struct instruction *first, struct instruction *last,
                                  uint32_t size) {
    for (uint32_t address = last->address + last->length; address < first->address + size;) {
        if (is_spare(windows, address)) {
            address++;
        } else if (last + 1 < end_of(windows->code, chunk) && last[1].address == address) {
            address += (++last)->length;
        } else {
            return NULL;
        }
    }
    return can_move_run(windows->code, chunk, first, last) ? last : NULL;
}

static bool is_fallen_into(const struct code *code, const struct chunk *chunk,
                           const struct instruction *instruction) {
    if (instruction == first_of(code, chunk))
        return true;
    const struct instruction *before = instruction - 1;
    return falls_through(before) && (!(before->marks & MOVED) || is_call(before));
}

// A run that only moved code leads into needs no gate.
static bool extend_window(struct windows *windows, const struct chunk *chunk,
                          struct instruction *first, const struct instruction *last) {
    const struct code *code = windows->code;
    if (is_fallen_into(code, chunk, first) || !can_vacate(code, chunk, first, first, last) ||
        !can_move_run(code, chunk, first, last))
        return false;
    move_run(windows, first, last);
    return true;
}

static bool open_window(struct windows *windows, const struct chunk *chunk,
                        struct instruction *first, struct instruction *last, uint32_t room,
                        uint32_t gate_size) {
    if (!(last = extent(windows, chunk, first, last, room)))
        return false;
    move_run(windows, first, last);
    set_spare(windows, first->address, gate_size, false);
    first->marks = (first->marks | GATE) & (uint16_t)~HAS_ISLAND;
    return true;
}

// Spare bytes that a short jump ending at `from` can reach. They are taken from the end of a run,
// since a window can use only its start.
static uint32_t find_island(const struct windows *windows, uint32_t from) {
    uint32_t run = 0, lowest = from > SHORT_REACH ? from - SHORT_REACH : 0;
    for (uint32_t address = from + SHORT_REACH + JUMP_SIZE; address-- > lowest;) {
        run = is_spare(windows, address) ? run + 1 : 0;
        if (run == JUMP_SIZE)
            return address;
    }
    return NONE;
}

// Frees bytes near `from` by moving more: by lengthening a window, or else with a new one. What
// lies from `first` to `last` is left alone.
static uint32_t make_island(struct windows *windows, const struct instruction *first,
                            const struct instruction *last, uint32_t from) {
    const struct code *code = windows->code;
    struct instruction *start = code->instructions.items + (first - code->instructions.items);
    while (start > code->instructions.items && from - start[-1].address < SHORT_REACH)
        start--;
    const struct instruction *end = code->instructions.items + code->instructions.count;
    uint32_t island = find_island(windows, from);
    for (int fresh = 0; fresh < 2; fresh++) {
        for (struct instruction *each = start;
             island == NONE && each < end && each->address + 2 * JUMP_SIZE < from + SHORT_REACH;
             each++) {
            const struct chunk *chunk = chunk_holding(code, each->address);
            if (chunk->unsafe || !chunk->entered || !can_move(each) || each->marks & RESUMES ||
                (each <= last && each->address + (fresh ? 2 * JUMP_SIZE : 1) > first->address))
                continue;
            if (fresh ? open_window(windows, chunk, each, each, 2 * JUMP_SIZE, JUMP_SIZE)
                      : extend_window(windows, chunk, each, each))
                island = find_island(windows, from);
        }
    }
    return island;
}

static void take_island(struct windows *windows, struct instruction *user, uint32_t island) {
    set_spare(windows, island, JUMP_SIZE, false);
    user->marks |= HAS_ISLAND;
    *map_at(&windows->code->islands, user->address, 0) = island;
}

static bool open_short_window(struct windows *windows, const struct chunk *chunk,
                              struct instruction *first, struct instruction *last) {
    uint32_t from = first->address + SHORT_JUMP_SIZE;
    const struct instruction *needed = extent(windows, chunk, first, last, SHORT_JUMP_SIZE);
    if (!needed)
        return false;
    bool uses_spare = is_spare(windows, from - 1);
    set_spare(windows, from - 1, 1, false);
    uint32_t island = make_island(windows, first, needed, from);
    set_spare(windows, from - 1, 1, uses_spare);
    if (island == NONE ||
        !open_window(windows, chunk, first, last, SHORT_JUMP_SIZE, SHORT_JUMP_SIZE))
        return false;
    take_island(windows, first, island);
    return true;
}

// The call that begins within a jump's length of `first`, if all up to it can move; else NULL.
static struct instruction *early_call(struct windows *windows, const struct chunk *chunk,
                                      struct instruction *first) {
    for (struct instruction *each = first;
         each < end_of(windows->code, chunk) && each->address < first->address + JUMP_SIZE;
         each++) {
        if (each > first &&
            (each->marks & PINNED || !windows_lengthen_jumps_to(windows, chunk, each, ANY_WINDOW)))
            return NULL;
        if (is_call(each))
            return !(each->marks & MOVED) && machine_can_take_call(windows->code, each) ? each
                                                                                        : NULL;
        if (each->kind > FILLER || !can_move(each))
            return NULL;
    }
    return NULL;
}

// The bytes up to the call's end become a call of the stub, or a short jump if they are too few.
// The stub runs what was there, pushes the original return address, and jumps to the callee.
static bool open_call_window(struct windows *windows, const struct chunk *chunk,
                             struct instruction *first) {
    const struct instruction *call = early_call(windows, chunk, first);
    if (!call)
        return false;
    if (call->address + call->length >= first->address + JUMP_SIZE) {
        first->marks |= CALL_GATE;
    } else {
        uint32_t island = make_island(windows, first, call, first->address + SHORT_JUMP_SIZE);
        if (island == NONE)
            return false;
        first->marks |= GATE;
        take_island(windows, first, island);
    }
    for (; first <= call; first++)
        first->marks |= MOVED | COPIED;
    return true;
}

static bool open_near(struct windows *windows, const struct chunk *chunk,
                      struct instruction *instruction, int look_back, enum effort effort) {
    struct instruction *lowest = instruction;
    while (lowest > first_of(windows->code, chunk) && instruction - lowest < look_back &&
           can_move(lowest - 1))
        lowest--;
    for (struct instruction *first = instruction; look_back && first >= lowest; first--)
        if (extend_window(windows, chunk, first, instruction))
            return true;
    for (struct instruction *first = instruction; first >= lowest; first--)
        if (open_window(windows, chunk, first, instruction, JUMP_SIZE, JUMP_SIZE))
            return true;
    for (struct instruction *first = instruction; effort == ANY_WINDOW && first >= lowest; first--)
        if (open_short_window(windows, chunk, first, instruction))
            return true;
    return false;
}

bool windows_lengthen(struct windows *windows, const struct chunk *chunk, struct instruction *jump,
                      enum effort effort) {
    if (!is_stuck_short(jump) || open_near(windows, chunk, jump, LOOK_BACK, PLAIN_WINDOW))
        return true;
    uint32_t island = effort == ANY_WINDOW && !(jump->marks & FIXED)
                          ? make_island(windows, jump, jump, jump->address + jump->length)
                          : NONE;
    if (island != NONE)
        take_island(windows, jump, island);
    return island != NONE;
}

bool windows_lengthen_jumps_to(struct windows *windows, const struct chunk *chunk,
                               const struct instruction *target, enum effort effort) {
    for (struct instruction *jump = NULL;
         (jump = next_stuck_jump(windows->code, chunk, target, jump));)
        if (!windows_lengthen(windows, chunk, jump, effort))
            return false;
    return true;
}

static bool is_open(const struct instruction *instruction, int look_back) {
    return instruction->marks & (look_back ? MOVED : GATE | CALL_GATE);
}

// As a last resort, the short jumps that land in a window are redirected, the nearest first.
static bool open_with_effort(struct windows *windows, const struct chunk *chunk,
                             struct instruction *instruction, int look_back, enum effort effort) {
    static const int neighbours[] = {0, 1, -1, 2, -2, 3, -3};
    if (is_open(instruction, look_back) ||
        open_near(windows, chunk, instruction, look_back, effort))
        return true;
    if (effort == PLAIN_WINDOW || !can_move(instruction))
        return false;
    for (size_t i = 0; i < COUNT_OF(neighbours); i++) {
        ptrdiff_t position = instruction - windows->code->instructions.items + neighbours[i];
        if (position < chunk->first || position >= chunk->end || (!look_back && neighbours[i] <= 0))
            continue;
        windows_lengthen_jumps_to(windows, chunk, instruction + neighbours[i], effort);
        if (is_open(instruction, look_back) ||
            open_near(windows, chunk, instruction, look_back, effort))
            return true;
    }
    return false;
}

bool windows_open_at(struct windows *windows, const struct chunk *chunk,
                     struct instruction *instruction, enum effort effort) {
    return open_with_effort(windows, chunk, instruction, 0, effort) ||
           (effort == ANY_WINDOW && open_call_window(windows, chunk, instruction));
}

bool windows_cover(struct windows *windows, const struct chunk *chunk,
                   struct instruction *instruction, enum effort effort) {
    return open_with_effort(windows, chunk, instruction, LOOK_BACK, effort);
}
