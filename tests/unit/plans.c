// Plans have no fault, for the system's libraries, for damaged copies of one, and for random code.
#include "code/machine.h"
#include "dice.h"
#include "plan_faults.h"
#include "tiny_module.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/sendfile.h>

#include <cmocka.h>

enum { RANDOM_MODULES = 400, DAMAGED_COPIES = 12, DAMAGED_BYTES = 2000 };

struct outcome {
    uint32_t patches, skipped;
};

// Closes the file.
static struct outcome check(int file, struct plan_options options) {
    struct plan *plan = plan_make(file, "module", &options, code_analyse);
    assert_null(plan_text(plan, plan->refusal));
    assert_string_equal(plan_fault(plan, file, &options) ?: "", "");
    struct outcome outcome = {plan->patches.count, 0};
    EACH_ROW (struct plan_function, function, plan, functions)
        outcome.skipped += function->skipped != 0;
    free(plan);
    close(file);
    return outcome;
}

static int open_library(const char *name) {
    struct link_map *library;
    void *handle = dlopen(name, RTLD_LAZY);
    assert_non_null(handle);
    assert_int_equal(dlinfo(handle, RTLD_DI_LINKMAP, &library), 0);
    return open(library->l_name, O_RDONLY | O_CLOEXEC);
}

static void system_libraries(void **state) {
    (void)state;
    static const char *const names[] = {"libc.so.6", "libm.so.6", "ld-linux-x86-64.so.2",
                                        "libstdc++.so.6", "libz.so.1"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct plan_options all = {.scope = SCOPE_ALL, .whole_runtime = true},
                            entries = {.scope = SCOPE_ENTRIES, .ticks = true, .boot = true};
        assert_true(check(open_library(names[i]), all).patches > 100);
        assert_true(check(open_library(names[i]), entries).patches > 0);
    }
}

static int damaged_copy(const char *name, uint64_t *seed) {
    int original = open_library(name), copy = file_of(NULL, 0);
    assert_true(sendfile(copy, original, NULL, INT32_MAX) > 0);
    struct image image;
    struct error error;
    assert_true(image_open(&image, original, name, false, &error));
    GElf_Shdr text = image_section(&image, ".text")->header;
    for (int i = 0; i < DAMAGED_BYTES; i++)
        write_at(copy, text.sh_offset + roll_below(seed, text.sh_size),
                 &(uint8_t){(uint8_t)roll(seed)}, 1);
    image_close(&image);
    close(original);
    return copy;
}

static void damaged_code(void **state) {
    (void)state;
    for (uint64_t i = 0, seed = 1; i < DAMAGED_COPIES; i++) {
        struct outcome outcome = check(damaged_copy("libz.so.1", &seed), (struct plan_options){0});
        assert_true(outcome.patches && outcome.skipped);
    }
}

// Short instructions and near targets, so that patches compete for room.
static size_t write_instruction(uint8_t *bytes, uint64_t *seed) {
    static const struct {
        const char *start;
        size_t field;
    } shapes[] = {
        {"\xc3", 0},     {"\xc3", 0},         {"\x90", 0},         {"\x50", 0},
        {"\xcc", 0},     {"\x31\xc0", 0},     {"\x49\x01\xc2", 0}, {"\xff\xd0", 0},
        {"\xff\xe0", 0}, {"\x0f\x05", 0},     {"\x74", 1},         {"\x75", 1},
        {"\xeb", 1},     {"\xe8", 4},         {"\xe9", 4},         {"\x0f\x84", 4},
        {"\xb8", 4},     {"\x48\x8d\x05", 4}, {"\xe2", 1},         {"\xf3\x0f\x1e\xfa", 0}};
    size_t shape = roll_below(seed, COUNT_OF(shapes)), length = strlen(shapes[shape].start);
    int32_t distance = roll_below(seed, 2) ? 0 : (int32_t)roll_below(seed, 32) - 16;
    memcpy(mempcpy(bytes, shapes[shape].start, length), &distance, shapes[shape].field);
    return length + shapes[shape].field;
}

static void random_code(void **state) {
    (void)state;
    enum { PIECES = 40, MOST_INSTRUCTIONS = 10, MOST_LENGTH = 15 };
    uint32_t patches = 0;
    for (uint64_t i = 0, seed = 1; i < RANDOM_MODULES; i++) {
        struct tiny_module module = {0};
        for (int piece = 0; piece < PIECES; piece++) {
            uint8_t bytes[MOST_INSTRUCTIONS * MOST_LENGTH];
            size_t size = 0;
            for (uint32_t left = roll_below(&seed, MOST_INSTRUCTIONS); left; left--)
                size += write_instruction(bytes + size, &seed);
            add_piece(&module, roll_below(&seed, 4) ? AS_FUNCTION : roll_below(&seed, ROLES), bytes,
                      size);
            add_piece(&module, AS_GAP, "\x90\x90\x90\x90\x90\x90\x90", roll_below(&seed, 8));
        }
        patches += check(finish_module(&module), (struct plan_options){.ticks = i % 2}).patches;
    }
    assert_true(patches > 10 * RANDOM_MODULES);
}

static void setjmp_before_padding(void **state) {
    (void)state;
    struct tiny_module module = {0};
    add_piece(&module, AS_SETJMP, "\xc3", 1);
    add_piece(&module, AS_FUNCTION, "\xb8\0\0\0\0\xe8\xf5\xff\xff\xff", 10);
    add_piece(&module, AS_GAP, "\x90\x90\x90\x90\x90", 5);
    add_piece(&module, AS_FUNCTION, "\x50\xc3", 2);
    assert_int_equal(check(finish_module(&module), (struct plan_options){0}).skipped, 1);
}

// Whether an empty function is probed, with these bytes after it.
static bool finds_room(const char *after, size_t size, size_t loose) {
    struct tiny_module module = {.loose = loose};
    add_piece(&module, AS_FUNCTION, "\xc3", 1);
    add_piece(&module, AS_GAP, "\x90\x90\x90\x90\x90\x90\x90\x90\x90\x90\x90", 11);
    add_piece(&module, AS_FUNCTION, "\xc3", 1);
    add_piece(&module, AS_GAP, after, size);
    return !check(finish_module(&module), (struct plan_options){0}).skipped;
}

static void a_last_empty_function(void **state) {
    (void)state;
    assert_true(finds_room("\0", 1, 1));
    assert_true(finds_room("\x90\x90\x90\x31\xc0\xc3", 6, 0));
    assert_false(finds_room("\x31\xc0\xc3", 3, 0));
    assert_false(finds_room("\0\0\0", 3, 0));
    assert_false(finds_room("", 0, 0));
}

// The inner functions that the C runtime's entries jump to get probes too.
static void a_long_chain_of_jumps(void **state) {
    (void)state;
    struct tiny_module module = {0};
    for (int i = 0; i < 200000; i++)
        add_piece(&module, i ? AS_LOCAL : AS_FUNCTION, "\x31\xc0\xe9\0\0\0\0", 7);
    add_piece(&module, AS_LOCAL, "\x31\xc0\x31\xc0\x75\xfa\xc3", 7);
    assert_true(
        check(finish_module(&module), (struct plan_options){.scope = SCOPE_ENTRIES}).patches);
}

// What the last function reads is live through all the others, and what the first one reads after
// its call must be kept by them all.
static void a_long_chain_of_calls(void **state) {
    (void)state;
    enum { LENGTH = 200000 };
    struct tiny_module module = {0};
    add_piece(&module, AS_FUNCTION, "\xe8\4\0\0\0\x4c\x89\xd8\xc3", 9); // call; mov %r11, %rax; ret
    for (int i = 0; i < LENGTH; i++)
        add_piece(&module, AS_FUNCTION, "\xe8\1\0\0\0\xc3", 6); // call; ret
    add_piece(&module, AS_FUNCTION, "\x4c\x89\xd0\xc3", 4);     // mov %r10, %rax; ret
    int file = finish_module(&module);
    struct code code = {.options = &(struct plan_options){0}};
    struct error error;
    assert_true(image_open(&code.image, file, "module", false, &error) &&
                decide_probes(&code, code_analyse, &error));
    assert_int_equal(first_of(&code, code.chunks.items)->live & SCRATCH_R10, SCRATCH_R10);
    assert_int_equal(code.chunks.items[LENGTH + 1].live_out, SCRATCH_R11);
    code_free(&code);
    close(file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(system_libraries),      cmocka_unit_test(damaged_code),
        cmocka_unit_test(random_code),           cmocka_unit_test(setjmp_before_padding),
        cmocka_unit_test(a_last_empty_function), cmocka_unit_test(a_long_chain_of_jumps),
        cmocka_unit_test(a_long_chain_of_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
