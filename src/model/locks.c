// The locks' part of the file. As in sections.c, new fields go at a record's end.
#include "model/locks.h"

#include "model/sections.h"

const char *const lock_kind_names[LOCK_KINDS] = {"mutex",    "rwlock", "semaphore",
                                                 "spinlock", "futex",  "semaphore"};

static void code_lock(struct codec *codec, struct lock *lock) {
    code_text(codec, &lock->symbol);
    code_u64(codec, &lock->address);
    code_u64(codec, &lock->offset);
    code_index_or_none(codec, &lock->module, codec->profile->modules.count);
    code_index_or_none(codec, &lock->first_use, codec->profile->nodes.count);
    code_index(codec, &lock->kind, LOCK_KINDS);
    code_u64(codec, &lock->count);
}

static void code_use(struct codec *codec, struct lock_use *use) {
    code_index(codec, &use->lock, codec->profile->locks.locks.count);
    code_index(codec, &use->node, codec->profile->nodes.count);
    code_u64(codec, &use->acquisitions);
    code_u64(codec, &use->contended);
    code_u64(codec, &use->wait_ns);
    code_u64(codec, &use->caused_ns);
}

void code_lock_sections(struct codec *codec) {
    struct locks *locks = &codec->profile->locks;
    CODE_SECTION(codec, "locks", locks->locks, code_lock);
    CODE_SECTION(codec, "lock uses", locks->uses, code_use);
}

void locks_free(struct locks *locks) {
    VEC_FREE(locks->locks);
    VEC_FREE(locks->uses);
}
