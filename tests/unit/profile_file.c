// Whatever is written is read back unchanged.
#include "dice.h"
#include "model/writer.h"
#include "profile/reader.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { SEEDS = 200, MOST_ROWS = 200, LONGEST_TEXT = 400 };

// Of any width.
static uint64_t any_number(uint64_t *seed) {
    return roll(seed) >> roll_below(seed, 64);
}

static const char *any_text(struct profile *profile, uint64_t *seed) {
    char text[LONGEST_TEXT] = {0};
    for (size_t i = roll_below(seed, LONGEST_TEXT); i-- > 0;)
        text[i] = (char)(1 + roll_below(seed, 255));
    return roll_below(seed, 5) ? profile_text(profile, text) : NULL;
}

static void fill(struct profile *profile, uint64_t seed) {
    *profile = (struct profile){.ticks_per_second = 1, .wall_ns = any_number(&seed)};
    VEC_PUSH(profile->modules, (struct module){.path = any_text(profile, &seed)});
    uint32_t functions = 1 + roll_below(&seed, MOST_ROWS), nodes = roll_below(&seed, MOST_ROWS);
    for (uint32_t i = 0; i < functions; i++)
        VEC_PUSH(profile->functions, (struct function){.symbol = any_text(profile, &seed),
                                                       .address = any_number(&seed)});
    VEC_PUSH(profile->nodes, (struct node){.parent = NONE, .function = NONE, .caller = NONE});
    for (uint32_t i = 1; i < nodes; i++)
        VEC_PUSH(profile->nodes,
                 (struct node){roll_below(&seed, i), roll_below(&seed, functions),
                               roll_below(&seed, functions), roll_below(&seed, NODE_TRUNCATED),
                               any_number(&seed), any_number(&seed), any_number(&seed),
                               any_number(&seed), any_number(&seed)});
    VEC_PUSH(profile->latencies, (struct latency){0});
    for (uint32_t i = 0; i < nodes; i++)
        histogram_add(&profile->latencies.items[0].ns, any_number(&seed));
    VEC_PUSH(profile->meters.counters, (struct counter){"counter", (int64_t)roll(&seed)});
}

static void assert_same(const struct profile *read, const struct profile *written) {
    assert_int_equal(read->wall_ns, written->wall_ns);
    assert_int_equal(read->nodes.count, written->nodes.count);
    assert_memory_equal(read->nodes.items, written->nodes.items,
                        read->nodes.count * sizeof(struct node));
    assert_int_equal(read->functions.count, written->functions.count);
    for (size_t i = 0; i < read->functions.count; i++) {
        const struct function *a = &read->functions.items[i], *b = &written->functions.items[i];
        assert_int_equal(a->address, b->address);
        assert_true(a->symbol && b->symbol ? !strcmp(a->symbol, b->symbol)
                                           : a->symbol == b->symbol);
    }
    assert_int_equal(histogram_percentile(&read->latencies.items[0].ns, 70),
                     histogram_percentile(&written->latencies.items[0].ns, 70));
    assert_int_equal(read->meters.counters.items[0].value, written->meters.counters.items[0].value);
}

static void round_trip(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct profile written, read;
        struct error error;
        fill(&written, seed);
        bytes_t bytes = profile_encode(&written);
        assert_true(profile_decode(&read, bytes.items, bytes.count, "file", &error));
        assert_same(&read, &written);
        bytes_t again = profile_encode(&read);
        assert_int_equal(again.count, bytes.count);
        assert_memory_equal(again.items, bytes.items, bytes.count);
        VEC_FREE(again);
        VEC_FREE(bytes);
        profile_free(&read);
        profile_free(&written);
    }
}

static size_t size_of_run(uint64_t length) {
    struct profile profile = {.ticks_per_second = 1};
    uint64_t seed = 1;
    for (uint32_t i = 0; i < 10000; i++) {
        uint64_t calls = length << roll_below(&seed, 20);
        VEC_PUSH(profile.nodes, (struct node){i / 2, i % 500, NONE, 0, calls, 50 * calls,
                                              10 * calls, 0, calls / 1000});
    }
    bytes_t bytes = profile_encode(&profile);
    size_t size = bytes.count;
    VEC_FREE(bytes);
    profile_free(&profile);
    return size;
}

static void a_longer_run_barely_makes_a_longer_file(void **state) {
    (void)state;
    for (uint64_t length = 1; length <= 10000; length *= 10)
        assert_in_range(size_of_run(10 * length), 0, size_of_run(length) * 107 / 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(round_trip),
        cmocka_unit_test(a_longer_run_barely_makes_a_longer_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
