#include "view/notes.h"

#include "profile/labels.h"
#include "view/text/cells.h"

enum { SHORT_RUN_SAMPLES = 100, MOST_CUTS_NAMED = 3 };

static void note_cuts(notes_t *notes, const struct report *report) {
    const struct tree *tree = &report->analysis->tree;
    groups_t cuts = {0};
    for (uint32_t i = 0; i < tree->nodes.count; i++)
        if (tree->nodes.items[i].flags & NODE_CUT)
            VEC_PUSH(cuts, (struct group){i, node_cost(&tree->nodes.items[i])});
    groups_sort(&cuts, ORDER_TOTAL);
    if (cuts.count)
        NOTE(notes,
             "The tree was full, and was cut at %s. Calls from there are counted by function under "
             "[truncated], without their callers; record with a larger --max-nodes to keep them.",
             counted_text(cuts.count, "place", "places").text);
    for (size_t i = 0; i < rows_within(cuts.count, MOST_CUTS_NAMED); i++) {
        char *path = path_label(report, cuts.items[i].row);
        NOTE(notes, "It was cut at %s", path);
        free(path);
    }
    VEC_FREE(cuts);
}

static void note_cut_stacks(notes_t *notes, const struct analysis *analysis) {
    uint64_t ns = analysis->callers_unknown_cpu_ns;
    if (ns > analysis->all.self_cpu_ns / 200)
        NOTE(notes,
             "Stacks with %s on a CPU could not be unwound to their start. The tree marks them "
             "(callers unknown), and their callers' totals leave them out.",
             duration_text((double)ns).text);
}

static void note_threads(notes_t *notes, const struct report *report) {
    uint64_t summed = 0, unobserved = 0;
    VEC_EACH (thread, report->analysis->profile->threads) {
        summed += thread->summed;
        unobserved += thread->unobserved_ns;
    }
    if (summed)
        NOTE(notes, "%s summed by type, with no rows of their own.",
             counted_text(summed, "thread is", "threads are").text);
    if (unobserved > report->analysis->all.self_ns / 20)
        NOTE(notes, "%s of thread time went unobserved, and is charged to no function.",
             duration_text((double)unobserved).text);
}

// A longer run may have few samples too, if its threads could not be sampled.
static bool was_brief(const struct profile *profile) {
    enum { SAMPLE_NS = 2000000, SAMPLES_AT_START = 20 }; // at most
    uint64_t ns = 0;
    VEC_EACH (thread, profile->threads)
        ns += thread->os_ns[OS_RUNNING];
    return profile->samples < SHORT_RUN_SAMPLES &&
           ns / SAMPLE_NS < profile->samples + SAMPLES_AT_START;
}

static void note_recording(notes_t *notes, const struct report *report) {
    const struct profile *profile = report->analysis->profile;
    if (profile->live)
        NOTE(notes, "The recording is still going on; these are its figures so far.");
    else if (!profile->complete)
        NOTE(notes, "The recording is incomplete: it does not reach the end of the run.");
    if (profile->lost_events)
        NOTE(notes, "%s lost, so some counts are too low.",
             counted_text(profile->lost_events, "event was", "events were").text);
    if (report->marks & MARK_FEW_SAMPLES && profile->clock != PROFILE_TICKS && was_brief(profile) &&
        !profile->uncounted)
        NOTE(notes, "This run was on a CPU too briefly to sample well. Its counts are exact; for "
                    "its times, "
                    "record with --clock ticks.");
}

static void note_symbols(notes_t *notes, const struct analysis *analysis) {
    const struct profile *profile = analysis->profile;
    if (!analysis->unnamed_cpu_ns)
        return;
    uint64_t *unnamed_ns = zeroed(profile->modules.count, sizeof *unnamed_ns), all_ns = 0;
    uint32_t worst = 0;
    for (size_t i = 0; i < profile->functions.count; i++) {
        const struct function *function = &profile->functions.items[i];
        uint64_t ns = function->symbol ? 0 : analysis->functions[i].cost.self_cpu_ns;
        all_ns += ns;
        unnamed_ns[function->module] += ns;
        if (unnamed_ns[function->module] > unnamed_ns[worst])
            worst = function->module;
    }
    if (all_ns > analysis->all.self_cpu_ns / 4)
        NOTE(notes,
             "Functions shown as module+0xOFFSET have no symbol. Install the debug symbols of %s, "
             "and "
             "this same profile will name them.",
             module_label(profile, worst));
    free(unnamed_ns);
}

notes_t notes_of(const struct report *report) {
    notes_t notes = {0};
    VEC_EACH (note, report->analysis->profile->notes)
        NOTE(&notes, "%s", *note);
    note_recording(&notes, report);
    note_symbols(&notes, report->analysis);
    note_cuts(&notes, report);
    note_cut_stacks(&notes, report->analysis);
    note_threads(&notes, report);
    return notes;
}

void notes_free(notes_t *notes) {
    VEC_EACH (note, *notes)
        free(*note);
    VEC_FREE(*notes);
}

static void print_legend(struct report *report) {
    static const struct {
        enum mark mark;
        const char *sign, *meaning;
    } legend[] = {
        {MARK_FEW_SAMPLES, "~ ", "rests on too few samples to be within a fifth of the truth"},
        {MARK_INLINED, "≥ ", "also inlined in places, where its calls cannot be counted"},
        {MARK_UNCOUNTED, "≥ ", "also ran in a process with no probes, where it was not counted"},
        {MARK_FOLDED, "≡ ",
         "shares its code and its figures with other functions; --callers names them"},
        {MARK_FRAMELESS, "^ ", "counted only: its time is part of its caller's"},
    };
    for (size_t i = 0; i < COUNT_OF(legend); i++)
        if (report->marks & legend[i].mark)
            print_prose(&report->screen, STYLE_DIM, legend[i].sign, "%s", legend[i].meaning);
}

void print_notes(struct report *report) {
    notes_t notes = notes_of(report);
    if (report->marks || notes.count)
        fputc('\n', report->screen.out);
    print_legend(report);
    VEC_EACH (note, notes)
        print_prose(&report->screen, STYLE_NOTE, "note: ", "%s", *note);
    notes_free(&notes);
}
