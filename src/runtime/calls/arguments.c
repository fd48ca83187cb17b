// Any register may hold a bad pointer, so the kernel does the reading.
#include "runtime/calls/arguments.h"

#include "runtime/argument_registers.h"

#include <sys/uio.h>

enum { LOWEST_ADDRESS = 1 << 16, ADDRESS_BITS = 47, MOST_SPINS = 1 << 24 };

static uint32_t sandboxed, copying;

struct pieces {
    struct iovec from[INTEGER_ARGUMENTS + 1], to[INTEGER_ARGUMENTS + 1];
    uint32_t *sizes[INTEGER_ARGUMENTS + 1];
    size_t count;
};

static void add_piece(struct pieces *pieces, uint64_t address, void *to, size_t size,
                      uint32_t *copied) {
    *copied = 0;
    if (address < LOWEST_ADDRESS || address >> ADDRESS_BITS)
        return;
    pieces->from[pieces->count] = (struct iovec){(void *)address, size};
    pieces->to[pieces->count] = (struct iovec){to, size};
    pieces->sizes[pieces->count++] = copied;
}

// The kernel stops at the first page that it cannot read, and the rest take another call.
static void copy_pieces(const struct pieces *pieces) {
    for (size_t next = 0; next < pieces->count;) {
        size_t count = pieces->count - next;
        long result = SYSTEM_CALL(SYS_process_vm_readv, local.thread->tid, &pieces->to[next], count,
                                  &pieces->from[next], count, 0);
        size_t left = result < 0 ? 0 : (size_t)result;
        for (bool whole = true; whole && next < pieces->count; next++) {
            whole = left >= pieces->to[next].iov_len;
            *pieces->sizes[next] = (uint32_t)(whole ? pieces->to[next].iov_len : left);
            left -= *pieces->sizes[next];
        }
    }
}

// A plain string with these first bytes has ended within them, so nothing of it is written over.
static void copy_string_objects(struct argument_block *block, struct pieces *pieces) {
    pieces->count = 0;
    for (size_t i = 0; i < INTEGER_ARGUMENTS; i++) {
        struct {
            struct string_object head;
            uint64_t capacity;
        } object;
        if (block->sizes[i] < sizeof object)
            continue;
        memcpy(&object, block->pointees[i], sizeof object);
        uint64_t length = object.head.length;
        if (object.head.text == block->integers[i] + sizeof object.head)
            block->object_text_sizes[i] = block->sizes[i] - (uint32_t)sizeof object.head;
        else if (length && length <= object.capacity && object.capacity <= UINT32_MAX)
            add_piece(pieces, object.head.text, block->pointees[i] + sizeof object.head,
                      length < STRING_ARGUMENT_SIZE ? length : STRING_ARGUMENT_SIZE,
                      &block->object_text_sizes[i]);
    }
    copy_pieces(pieces);
}

void arguments_copy(struct argument_block *block, const struct saved *saved) {
    struct pieces pieces;
    pieces.count = 0;
    read_real_arguments(&block->reals);
    add_piece(&pieces, (uintptr_t)&saved->stack[1], block->stack, sizeof block->stack,
              &block->stack_size);
    for (size_t i = 0; i < INTEGER_ARGUMENTS; i++) {
        block->integers[i] = saved_argument(saved, i);
        block->object_text_sizes[i] = 0;
        add_piece(&pieces, block->integers[i], block->pointees[i], STRING_ARGUMENT_SIZE,
                  &block->sizes[i]);
    }
    __atomic_fetch_add(&copying, 1, __ATOMIC_SEQ_CST);
    struct call_tables *tables = call_tables(runtime.arena, &runtime.settings);
    if (__atomic_load_n(&sandboxed, __ATOMIC_SEQ_CST)) {
        STORE(tables->stopped_copying, true);
    } else if (LOAD(tables->may_copy[runtime.image % CALL_IMAGES])) {
        copy_pieces(&pieces);
        copy_string_objects(block, &pieces);
    }
    __atomic_fetch_sub(&copying, 1, __ATOMIC_SEQ_CST);
}

// The wait has a limit, since a signal handler may have left a copy for good.
void arguments_stop_copying(void) {
    __atomic_store_n(&sandboxed, 1, __ATOMIC_SEQ_CST);
    for (int i = 0; i < MOST_SPINS && __atomic_load_n(&copying, __ATOMIC_SEQ_CST); i++)
        continue;
}
