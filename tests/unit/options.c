#include "cli/options.h"
#include "base/nearest.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static struct settings {
    bool quiet, tree;
    const char *output;
    struct texts modules;
    uint64_t rate;
    double share;
    unsigned clock;
} settings;

static const char *const clocks[] = {"sample", "ticks", NULL};

static const struct flag shared_flags[] = {
    {"module", .texts = &settings.modules},
    {0},
};

static const struct flag flags[] = {
    {"quiet", 'q', .on = &settings.quiet},
    {"tree", 't', .on = &settings.tree},
    {"output", 'o', .text = &settings.output},
    {"rate", .number = &settings.rate, .least = 1, .most = 1000},
    {"share", .real = &settings.share},
    {"clock", .choice = &settings.clock, .choices = clocks},
    {.group = shared_flags},
    {0},
};

static const struct command reader = {.name = "read", .flags = flags, .most_operands = 2};
static const struct command launcher = {.name = "launch",
                                        .operands = "CMD",
                                        .flags = flags,
                                        .least_operands = 1,
                                        .most_operands = ANY_NUMBER,
                                        .launches = true};

static struct arguments arguments;
static struct error error;

#define PARSE(command, ...)                                                                        \
    arguments_parse(&arguments, &(command), (char *[]){__VA_ARGS__, NULL}, &error)

static int reset(void **state) {
    (void)state;
    arguments_free(&arguments, &reader);
    settings = (struct settings){0};
    return 0;
}

static void values_are_attached_or_separate(void **state) {
    (void)state;
    assert_true(PARSE(reader, "--rate=20", "--share", "0.5", "--clock", "ticks", "-qtoout"));
    assert_int_equal(settings.rate, 20);
    assert_true(settings.share == 0.5 && settings.quiet && settings.tree);
    assert_int_equal(settings.clock, 1);
    assert_string_equal(settings.output, "out");
}

static void a_shared_option_repeats(void **state) {
    (void)state;
    assert_true(PARSE(reader, "--module", "a", "--module=b=c"));
    assert_int_equal(settings.modules.count, 2);
    assert_string_equal(settings.modules.items[1], "b=c");
}

static void options_may_follow_operands_until_two_dashes(void **state) {
    (void)state;
    assert_true(PARSE(reader, "-", "-q", "--", "-t"));
    assert_true(settings.quiet && !settings.tree);
    assert_int_equal(arguments.operands.count, 2);
    assert_string_equal(arguments.operands.items[1], "-t");
    assert_null(arguments.operands.items[2]);
}

static void a_program_keeps_its_own_options(void **state) {
    (void)state;
    assert_true(PARSE(launcher, "-q", "ls", "-t", "--", "--help"));
    assert_true(settings.quiet && !settings.tree && !arguments.help);
    assert_int_equal(arguments.operands.count, 4);
}

static void help_needs_no_operand(void **state) {
    (void)state;
    assert_true(PARSE(launcher, "-h"));
    assert_true(arguments.help);
}

static void mistakes_are_named(void **state) {
    static const struct {
        char *word;
        const char *message;
    } mistakes[] = {
        {"--tere", "did you mean '--tree'?"},
        {"-clock=ticks", "did you mean '--clock'?"},
        {"--xyzzy", "unknown option '--xyzzy'; see 'tare launch --help'"},
        {"-qz", "unknown option '-qz'"},
        {"--clock=tick", "did you mean 'ticks'?"},
        {"--clock=", "choose from sample, ticks"},
        {"--quiet=yes", "--quiet takes no value"},
        {"-o", "--output needs a value"},
        {"--rate=0", "from 1 to 1000, not '0'"},
        {"--rate=1001", "from 1 to 1000"},
        {"--rate=-18446744073709551615", "a whole number"},
        {"--rate=1.5", "a whole number"},
        {"--share=nan", "a number of at least 0"},
        {"--share=", "a number of at least 0"},
        {"-q", "launch needs CMD"},
    };
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        assert_false(PARSE(launcher, mistakes[i].word));
        if (!strstr(error.text, mistakes[i].message))
            fail_msg("%s: %s", mistakes[i].word, error.text);
        reset(state);
    }
    assert_false(PARSE(reader, "a", "b", "c"));
    assert_non_null(strstr(error.text, "unexpected argument 'c'"));
}

static const char *nearest_to(const char *typed) {
    static const char *const names[] = {"ngx_start_worker", "report", "export", "run", "Main"};
    struct nearest nearest = {.typed = typed};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        nearest_offer(&nearest, names[i]);
    return nearest.name ? nearest.name : "";
}

static void the_nearest_name_is_a_close_one(void **state) {
    (void)state;
    assert_string_equal(nearest_to("reprot"), "report");
    assert_string_equal(nearest_to("exprt"), "export");
    assert_string_equal(nearest_to("rnu"), "run");
    assert_string_equal(nearest_to("main"), "Main");
    assert_string_equal(nearest_to("worker"), "ngx_start_worker");
    assert_string_equal(nearest_to("banana"), "");
    assert_string_equal(nearest_to(""), "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(values_are_attached_or_separate, reset),
        cmocka_unit_test_teardown(a_shared_option_repeats, reset),
        cmocka_unit_test_teardown(options_may_follow_operands_until_two_dashes, reset),
        cmocka_unit_test_teardown(a_program_keeps_its_own_options, reset),
        cmocka_unit_test_teardown(help_needs_no_operand, reset),
        cmocka_unit_test_teardown(mistakes_are_named, reset),
        cmocka_unit_test(the_nearest_name_is_a_close_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
