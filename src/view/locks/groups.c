#include "view/locks/groups.h"

#include "base/compare.h"
#include "names/names.h"
#include "profile/labels.h"
#include "view/escape.h"

#include <inttypes.h>
#include <string.h>

// A variable with more locks than this is a table of them, and they share its name.
enum { MOST_NAMED_MEMBERS = 3, LONGEST_NAME = 64 };

enum index { BY_NAME, MEMBERS, WAITERS, HOLDERS };

struct lock_grouping {
    const struct analysis *analysis;
    lock_groups_t groups;
    struct map index;
};

static uint32_t *slot_in(struct lock_grouping *grouping, enum index index, uint32_t owner,
                         uint64_t key) {
    return map_at(&grouping->index, (uint64_t)index << 32 | owner, key);
}

static uint32_t *members_beside(struct lock_grouping *grouping, const struct lock *lock) {
    return slot_in(grouping, MEMBERS, lock->module, lock->address - lock->offset);
}

// From the profile's own nodes, so that no filter changes it.
static char *path_name(const struct analysis *analysis, uint32_t node) {
    const struct node *nodes = analysis->profile->nodes.items;
    char *path = NULL;
    for (size_t length = 0; node != NONE && nodes[node].parent != NONE && length < LONGEST_NAME;
         node = nodes[node].parent, length++) {
        uint32_t function = nodes[node].function;
        char *name = function == NONE ? NULL : unnamed_label(analysis->profile, function);
        if (!name)
            name = name_brief(analysis_name(analysis, function, false));
        if (path)
            text_append(&name, PATH_STEP "%s", path);
        free(path);
        path = name;
    }
    return path ? path : text_of("[outside probed functions]");
}

static char *static_name(const struct profile *profile, const struct lock *lock, bool is_member) {
    if (!lock->symbol)
        return text_of("%s+0x%" PRIx64, module_label(profile, lock->module), lock->address);
    char *name = name_demangled(lock->symbol);
    if (is_member)
        text_append(&name, "+0x%" PRIx64, lock->offset);
    return name;
}

static uint32_t add_to_group(struct lock_grouping *grouping, const struct lock *lock) {
    struct lock_group group = {.kind = lock->kind, .is_static = lock->module != NONE};
    uint64_t key = 0;
    if (group.is_static) {
        uint32_t members = *members_beside(grouping, lock);
        bool apart = members > 1 && members <= MOST_NAMED_MEMBERS;
        group.name = static_name(grouping->analysis->profile, lock, apart);
        key = lock->address - lock->offset; // variables may share a name
    } else {
        group.name = path_name(grouping->analysis, lock->first_use);
    }
    uint32_t *slot = slot_in(grouping, BY_NAME, lock->module,
                             text_hash(group.name) + key * LOCK_KINDS + lock->kind);
    if (*slot == NONE)
        *slot = (uint32_t)VEC_PUSH(grouping->groups, group);
    else
        free(group.name);
    grouping->groups.items[*slot].count += lock->count;
    return *slot;
}

static void add_path(lock_paths_t *paths, uint32_t *slot, struct lock_path path) {
    struct lock_path *sum = ROW_AT(slot, *paths, (struct lock_path){.node = path.node});
    sum->ns += path.ns;
    sum->times += path.times;
}

static void add_use(struct lock_grouping *grouping, uint32_t index, const struct lock_use *use) {
    struct lock_group *group = &grouping->groups.items[index];
    uint32_t node = grouping->analysis->parts[use->node].node;
    if (node == NONE)
        return;
    group->acquisitions += use->acquisitions;
    group->contended += use->contended;
    group->wait_ns += use->wait_ns;
    if (use->wait_ns)
        add_path(&group->waiters, slot_in(grouping, WAITERS, index, node),
                 (struct lock_path){node, use->wait_ns, use->contended});
    if (use->caused_ns)
        add_path(&group->holders, slot_in(grouping, HOLDERS, index, node),
                 (struct lock_path){node, use->caused_ns, 0});
}

static int longest_first(const void *left, const void *right) {
    const struct lock_path *a = left, *b = right;
    return COMPARE_KEYS((b->ns, a->node), (a->ns, b->node));
}

static int worst_first(const void *left, const void *right) {
    const struct lock_group *a = left, *b = right;
    int order = COMPARE_KEYS((b->wait_ns, b->acquisitions), (a->wait_ns, a->acquisitions));
    return order ? order : strcmp(a->name, b->name);
}

static void free_group(struct lock_group *group) {
    free(group->name);
    VEC_FREE(group->waiters);
    VEC_FREE(group->holders);
}

static void finish(lock_groups_t *groups) {
    size_t kept = 0;
    VEC_EACH (group, *groups) {
        VEC_SORT(group->waiters, longest_first);
        VEC_SORT(group->holders, longest_first);
        if (group->acquisitions || group->wait_ns)
            groups->items[kept++] = *group;
        else
            free_group(group);
    }
    groups->count = kept;
    VEC_SORT(*groups, worst_first);
}

lock_groups_t lock_groups_of(const struct analysis *analysis) {
    const struct locks *locks = &analysis->profile->locks;
    struct lock_grouping grouping = {.analysis = analysis};
    if (!profile_has_metric(analysis->profile, METRIC_LOCK_WAIT) || !locks->locks.count)
        return grouping.groups;
    VEC_EACH (lock, locks->locks) {
        uint32_t *members = members_beside(&grouping, lock);
        *members = *members == NONE ? 1 : *members + 1;
    }
    uint32_t *group_of = zeroed(locks->locks.count, sizeof *group_of);
    for (size_t i = 0; i < locks->locks.count; i++)
        group_of[i] = add_to_group(&grouping, &locks->locks.items[i]);
    VEC_EACH (use, locks->uses)
        add_use(&grouping, group_of[use->lock], use);
    free(group_of);
    map_free(&grouping.index);
    finish(&grouping.groups);
    return grouping.groups;
}

void lock_groups_free(lock_groups_t *groups) {
    VEC_EACH (group, *groups)
        free_group(group);
    VEC_FREE(*groups);
}
