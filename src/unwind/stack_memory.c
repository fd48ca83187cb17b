#include "unwind/stack_memory.h"

#include <string.h>
#include <sys/uio.h>

enum { PAGE = 4096, MOST_PIECES = STACK_COPY_SIZE / PAGE + 1 };

// The kernel promises a partial result only between pieces, so each page is one.
size_t stack_read(uint32_t tid, uint64_t address, void *bytes, size_t size) {
    struct iovec pieces[MOST_PIECES];
    size_t count = 0;
    for (uint64_t at = address; at - address < size && count < MOST_PIECES; count++) {
        pieces[count] = (struct iovec){(void *)at, PAGE - at % PAGE};
        at += pieces[count].iov_len;
    }
    ssize_t done = process_vm_readv((pid_t)tid, &(struct iovec){bytes, size}, 1, pieces, count, 0);
    return done < 0 ? 0 : (size_t)done;
}

static bool take(const uint8_t *bytes, size_t size, uint64_t offset, uint64_t *word) {
    if (offset > size || size - offset < sizeof *word)
        return false;
    memcpy(word, bytes + offset, sizeof *word);
    return true;
}

bool stack_word(struct stack_memory *memory, uint64_t address, uint64_t *word) {
    const struct stack_sample *sample = memory->sample;
    if (take(sample->copy, sample->copy_size,
             address - sample->registers.values[DWARF_STACK_POINTER], word) ||
        take(memory->window, memory->window_size, address - memory->window_start, word))
        return true;
    memory->left_copy = true;
    memory->window_start = address;
    memory->window_size = stack_read(sample->tid, address, memory->window, sizeof memory->window);
    return take(memory->window, memory->window_size, 0, word);
}
