// Where a function's return address lies at each of its instructions, by .eh_frame. The planner and
// the runtime both read it through this, so it uses no library and no memory but the caller's.
#ifndef TARE_CFI_RETURN_RULES_H
#define TARE_CFI_RETURN_RULES_H

#include <stdbool.h>
#include <stdint.h>

enum return_base {
    RETURN_UNKNOWN,
    RETURN_FROM_STACK, // it lies at `offset` from the stack pointer
    RETURN_FROM_FRAME, // or from the frame pointer
    RETURN_REALIGNED,  // the word at `offset` from the frame pointer points just above it
    RETURN_NONE,       // the function has no caller
};

struct return_rule {
    enum return_base base;
    int32_t offset;
    int32_t saved_frame; // how far below it the caller's frame pointer is saved, or 0
};

// Nothing outside `start` to `end` is read. A byte's address is its pointer plus `bias`.
struct unwind_index {
    const uint8_t *header; // .eh_frame_hdr, or NULL
    const uint8_t *start, *end;
    uint64_t bias;
    uintptr_t (*original)(uintptr_t entry); // where entries of the index have been diverted
};

enum { MOST_REMEMBERED = 8 };

struct rule_reader {
    const uint8_t *at, *end;
    uint64_t address, end_address;
    int64_t code_unit, data_unit;
    uint64_t return_column;
    struct rule_state {
        uint64_t base;
        int32_t offset, saved_frame;
        bool realigned, outermost, lost;
    } state, initial, remembered[MOST_REMEMBERED];
    uint32_t depth;
};

// Starts at the entry that covers the address. Without one, every rule is unknown.
void rules_open(struct rule_reader *reader, const struct unwind_index *index, uint64_t address);

// Addresses must not descend.
struct return_rule rules_at(struct rule_reader *reader, uint64_t address);

#endif
