// The runtime's tables of live blocks, against an array of what should be in them.
// NOLINTBEGIN(bugprone-suspicious-include): the runtime is no library that a test could link.
#include "runtime/heap/blocks.c"
#include "runtime/heap/sharing.c"
// NOLINTEND(bugprone-suspicious-include)

#include "dice.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>

#include <cmocka.h>

enum { MOST_ROOM = 10 << 20, STRETCH = RECENT_BLOCKS << GRAIN_BITS, SLOTS = 4096, THREADS = 4 };

static uint64_t stale_bytes;

// Only the smallest table fits.
void *map_table(size_t size) {
    return size > MOST_ROOM
               ? NULL
               : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void count_stale(struct block block) {
    FETCH_ADD(stale_bytes, block.size);
}

static int create(void **state) {
    (void)state;
    stale_bytes = 0;
    return !blocks_create();
}

static int destroy(void **state) {
    (void)state;
    blocks_destroy();
    return 0;
}

static bool add(uintptr_t address, struct block block) {
    return recent_add(address, block, false) || blocks_add(address, block, count_stale);
}

static bool takes(uintptr_t address, struct block wanted) {
    struct block found = blocks_take(address, false);
    return found.site == wanted.site && found.size == wanted.size;
}

// Addresses that all want one of a few places among the recent blocks.
static uintptr_t crowded_address(uint64_t number) {
    uintptr_t stretch = (number / 16 + 1) * STRETCH;
    return stretch + (-recent_start(stretch) % RECENT_BLOCKS << GRAIN_BITS) + number % 16 * 4;
}

static void *shuffle(void *number) {
    uint64_t seed = (uintptr_t)number;
    struct block held[SLOTS / THREADS] = {0};
    for (int step = 0; step < 200000; step++) {
        uint64_t slot = roll_below(&seed, SLOTS / THREADS);
        uintptr_t address = crowded_address(slot * THREADS + (uintptr_t)number);
        if (!takes(address, held[slot]))
            return "a block was not what it had been";
        held[slot] = (struct block){roll(&seed) >> (28 + roll_below(&seed, 36)),
                                    1 + roll_below(&seed, HEAP_SITES - 1)};
        if (step % 3 == 0)
            held[slot] = (struct block){0};
        else if (!add(address, held[slot]))
            return "a block found no room";
    }
    return NULL;
}

static void threads_displace_each_others_blocks(void **state) {
    (void)state;
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, shuffle, (void *)i);
    for (size_t i = 0; i < THREADS; i++) {
        void *fault;
        pthread_join(threads[i], &fault);
        assert_string_equal(fault ?: "", "");
    }
    assert_int_equal(stale_bytes, 0);
}

static void a_block_that_was_freed_unseen_gives_way(void **state) {
    (void)state;
    assert_true(add(STRETCH, (struct block){10, 1}));
    assert_true(add(STRETCH, (struct block){RECENT_BLOCKS, 2}));
    assert_true(add(STRETCH, (struct block){RECENT_BLOCKS + 1, 3}));
    assert_int_equal(stale_bytes, 10 + RECENT_BLOCKS);
    assert_true(takes(STRETCH, (struct block){RECENT_BLOCKS + 1, 3}));
    assert_true(takes(STRETCH, (struct block){0}));
}

static void a_full_table_refuses_blocks_and_loses_none(void **state) {
    (void)state;
    uint64_t count = 1;
    while (add(count * PAGE, (struct block){count, 1}))
        count++;
    assert_true(count > capacity / 4);
    assert_true(takes(count * PAGE, (struct block){0}));
    while (--count)
        assert_true(takes(count * PAGE, (struct block){count, 1}));
    assert_true(add(PAGE, (struct block){RECENT_BLOCKS, 1}));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(threads_displace_each_others_blocks, create, destroy),
        cmocka_unit_test_setup_teardown(a_block_that_was_freed_unseen_gives_way, create, destroy),
        cmocka_unit_test_setup_teardown(a_full_table_refuses_blocks_and_loses_none, create,
                                        destroy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
