#include "record/sample/tallies.h"

static uint32_t number_of(struct tallies *tallies, struct tally_path path) {
    const struct tally_path *row =
        ROW_AT(map_at(&tallies->path_of, (uint64_t)path.root << 32 | path.path, path.kind),
               tallies->paths, path);
    return (uint32_t)(row - tallies->paths.items);
}

void tallies_add(struct tallies *tallies, const struct time_account *account, uint32_t root,
                 enum tally_kind kind) {
    VEC_EACH (charge, account->charges) {
        uint32_t path = number_of(tallies, (struct tally_path){root, charge->node, kind});
        struct charge *sum =
            ROW_AT(map_at(&tallies->charge_of, path, charge->point), tallies->charges,
                   (struct charge){.node = path, .point = charge->point});
        sum->samples += charge->samples;
        sum->overhead += charge->overhead;
        for (enum os_state state = OS_RUNNING; state < OS_STATES; state++)
            sum->ns[state] += charge->ns[state];
    }
    VEC_EACH (each, account->timeline.slices) {
        struct slice slice = *each;
        slice.owner = number_of(tallies, (struct tally_path){root, (uint32_t)slice.owner, kind});
        timeline_add(&tallies->by_path, slice);
    }
}

void tallies_clear(struct tallies *tallies) {
    VEC_FREE(tallies->paths);
    VEC_FREE(tallies->charges);
    map_free(&tallies->path_of);
    map_free(&tallies->charge_of);
    timeline_clear(&tallies->by_path);
    timeline_clear(&tallies->by_node);
}
