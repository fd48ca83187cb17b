#include "record/postmaster.h"

#include "format/meter_arena.h"
#include "record/catalogue.h"
#include "record/control.h"
#include "record/executable.h"
#include "record/instructions/instructions.h"
#include "record/saving.h"
#include "record/tracker.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

// Copied out of the arena, where it could change.
struct letter {
    uint32_t kind, process, pid, number, offset;
    uint64_t address;
    char text[PATH_SIZE];
};

// If this thread ends, the kernel marks the arena, and no program waits for it any longer.
static void stand_watch(struct arena *arena) {
    static struct robust_list_head head;
    static struct robust_list entry;
    head = (struct robust_list_head){.list.next = &entry,
                                     .futex_offset = (char *)&arena->recorder - (char *)&entry};
    entry.next = &head.list;
    syscall(SYS_set_robust_list, &head, sizeof head);
    POKE(arena->recorder, (uint32_t)gettid());
}

static bool copy_plan(const struct recorder *recorder, struct mailbox *box, uint32_t first,
                      uint32_t offset) {
    const struct planned *planned = catalogue_module(recorder, first);
    if (!planned || offset >= planned->plan->functions.offset)
        return false;
    memcpy(mail_data(recorder->arena, box), (const char *)planned->plan + offset,
           at_most(planned->plan->functions.offset - offset, MAIL_SIZE));
    return true;
}

static void note_failure(struct recorder *recorder, const struct letter *letter) {
    const struct planned *planned = catalogue_module(recorder, letter->number);
    if (!planned)
        return;
    profile_note(&recorder->profile, "%s ran without probes in at least one process: %s.",
                 basename(planned->path), letter->text);
}

static bool consider_exec(struct recorder *recorder, const struct letter *letter) {
    struct verdict verdict =
        judge_executable(recorder, letter->pid, (int)letter->number, letter->text);
    if (verdict.reason) {
        char *note = verdict_note(verdict, letter->text);
        profile_note(&recorder->profile, "%s", note);
        free(note);
    }
    if (verdict.followed || verdict.reason)
        track_pid(recorder, letter->pid, verdict.followed || verdict.sampled);
    instructions_follow(recorder, letter->pid, verdict.sampled ? SUBJECT_EXEC : SUBJECT_NONE);
    return verdict.followed;
}

static uint64_t answer_locked(struct recorder *recorder, const struct letter *letter) {
    switch (letter->kind) {
    case MAIL_PROCESS:
        if (!recorder->options.target) // which is stopped, and should not wait for the disk
            save_begin(recorder);
        return track_program(recorder, letter->pid);
    case MAIL_FAILED:
        note_failure(recorder, letter);
        return 1;
    case MAIL_EXEC:
        return consider_exec(recorder, letter);
    case MAIL_METERS:
        return track_meters(recorder, letter->process);
    case MAIL_EVENT:
        if (letter->number == METER_READY)
            control_ready(recorder, letter->pid);
        else if (letter->number <= METER_RESET)
            control_apply(recorder, letter->number,
                          recorder->processes[letter->process % ARENA_PROCESSES]);
        return 1;
    default:
        return 0;
    }
}

static uint64_t answer(struct recorder *recorder, struct mailbox *box) {
    struct letter letter = {PEEK(box->kind),
                            PEEK(box->process),
                            PEEK(box->pid),
                            PEEK(box->number),
                            PEEK(box->offset),
                            PEEK(box->address),
                            ""};
    if (letter.kind == MAIL_READ)
        return copy_plan(recorder, box, letter.number, letter.offset);
    memcpy(letter.text, mail_data(recorder->arena, box), sizeof letter.text - 1);
    recorder_lock(recorder);
    track_changes(recorder);
    bool finished = recorder->finished;
    uint64_t result = finished ? 0 : answer_locked(recorder, &letter);
    recorder_unlock(recorder);
    if (finished || letter.kind != MAIL_MODULE)
        return result;
    uint32_t first = catalogue_load(recorder, letter.pid, letter.text, letter.address);
    return first && copy_plan(recorder, box, first, 0) ? first : 0;
}

void *answer_mail(void *argument) {
    struct recorder *recorder = argument;
    struct arena *arena = recorder->arena;
    stand_watch(arena);
    for (;;) {
        uint32_t rings = PEEK(arena->doorbell);
        for (struct mailbox *box = arena->mailboxes; box < arena->mailboxes + ARENA_MAILBOXES;
             box++) {
            if (PEEK(box->stage) != MAIL_SENT)
                continue;
            POKE(box->answer, answer(recorder, box));
            POKE(box->stage, MAIL_ANSWERED);
            syscall(SYS_futex, &box->stage, FUTEX_WAKE, INT32_MAX);
        }
        syscall(SYS_futex, &arena->doorbell, FUTEX_WAIT, rings, NULL);
    }
    return NULL;
}
