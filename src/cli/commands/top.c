#include "cli/input.h"
#include "profile/compare/interval.h"
#include "profile/live.h"
#include "record/clock.h"
#include "view/top/terminal.h"

#include <poll.h>

enum { PLAIN_ROWS = 20 };

static double seconds = 1;
static uint64_t frames, limit = PLAIN_ROWS;
static unsigned order;

static const struct flag flags[] = {
    {"interval", 'd', "SECONDS", "time between frames", .real = &seconds, .least = 0.05,
     .most = 3600},
    {"frames", .value = "N", .help = "stop after N frames", .number = &frames},
    {"sort", 's', .help = "rank by self, total, calls, per-call or waiting", .choice = &order,
     .choices = order_names},
    {"limit", 'n', "N", "with no terminal, show N rows, or all for 0", .number = &limit},
    {.group = filter_flags},
    {0},
};

struct top {
    struct input inputs[2], *shown; // the last frame stays if the next cannot be read
    struct interval interval;
    struct dashboard dashboard;
    uint64_t *calls_so_far;
    uint64_t frames, next_ns;
    bool paused, ended;
};

// A recording that has ended is shown whole.
static void show(struct top *top, struct input *input) {
    if (top->shown)
        input_close(top->shown);
    top->shown = input;
    top->ended = !input->profile.live;
    if (top->ended) {
        interval_free(&top->interval);
        heap_growth_free(&top->dashboard.growth);
    }
    free(top->calls_so_far);
    top->calls_so_far = zeroed(input->profile.functions.count, sizeof *top->calls_so_far);
    for (size_t i = 0; i < input->profile.functions.count; i++)
        top->calls_so_far[i] = input->analysis.functions[i].cost.calls;
    heap_growth_advance(&top->dashboard.growth, &input->analysis);
    interval_advance(&top->interval, &input->profile, &input->analysis);
    top->dashboard.report.analysis = &input->analysis;
    top->dashboard.interval_ns = top->interval.ns;
    top->dashboard.calls_so_far = top->calls_so_far;
    top->frames++;
    top->next_ns = now_ns() + (uint64_t)(seconds * 1e9);
}

static bool advance(struct top *top, const char *path, struct error *error) {
    struct input *next = &top->inputs[top->shown == top->inputs];
    if (!input_read(next, path, error)) {
        top->ended = true;
        return false;
    }
    show(top, next);
    return true;
}

static int milliseconds_to_wait(const struct top *top) {
    uint64_t now = now_ns();
    return top->next_ns > now ? (int)((top->next_ns - now) / 1000000 + 1) : 0;
}

static bool has_enough(const struct top *top) {
    return frames && top->frames >= frames;
}

static void print_frames(struct top *top) {
    struct error ignored;
    top->dashboard.report.screen = screen_of(stdout);
    do {
        top->dashboard.status = top->ended ? "ended" : "";
        print_dashboard(&top->dashboard);
        if (fflush(stdout) != 0 || top->ended || has_enough(top))
            return;
        poll(NULL, 0, milliseconds_to_wait(top));
    } while (advance(top, top->shown->path, &ignored));
    print_heading(&top->dashboard.report.screen, "The recording has ended.", NULL);
}

static void reset(struct top *top) {
    struct error ignored; // the next frame shows that the recorder has gone
    bool was_on;
    if (!top->ended)
        live_control(top->shown->profile.live, "reset", top->shown->path, &was_on, &ignored);
    top->paused = false;
    top->next_ns = 0;
}

static void follow_keys(struct top *top) {
    struct error ignored;
    for (;;) {
        bool still = top->ended || top->paused;
        top->dashboard.status = top->ended ? "ended" : top->paused ? "paused" : "";
        enum request request =
            terminal_interact(&top->dashboard, still ? -1 : milliseconds_to_wait(top));
        if (request == REQUEST_PAUSE)
            top->paused = !top->paused;
        if (request == REQUEST_RESET)
            reset(top);
        bool due = !top->ended && !top->paused && !milliseconds_to_wait(top);
        if (request == REQUEST_QUIT || (due && has_enough(top)))
            return;
        if (due)
            advance(top, top->shown->path, &ignored);
    }
}

static int run(int count, char **operands) {
    struct top top = {.dashboard.report.options = {.order = order, .limit = limit}};
    struct error error;
    if (!advance(&top, count ? operands[0] : NULL, &error))
        return complain(EXIT_USAGE, "%s", error.text);
    if (terminal_open()) {
        follow_keys(&top);
        terminal_close();
    } else {
        print_frames(&top);
    }
    input_close(top.shown);
    interval_free(&top.interval);
    heap_growth_free(&top.dashboard.growth);
    free(top.calls_so_far);
    free(top.dashboard.opened);
    return 0;
}

const struct command top_command = {
    .name = "top",
    .summary = "watch a recording while it goes on",
    .operands = "[FILE|PID]",
    .description =
        "Shows the functions and thread states of the last interval, and the meters. "
        "With no terminal it prints one frame after another.\n"
        "Keys: up and down choose a function, and Enter opens its callers and callees; s "
        "sorts; / filters by name; Tab shows only threads, then only meters; p pauses the "
        "display; r resets the recording; q quits.",
    .example = "tare top 4242",
    .flags = flags,
    .most_operands = 1,
    .run = run,
};
