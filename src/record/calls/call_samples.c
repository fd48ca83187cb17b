#include "record/calls/call_samples.h"

void calls_place_samples(struct profile *profile, struct placing *placing) {
    VEC_EACH (call, profile->slowest) {
        if (!call->detail)
            continue;
        struct call_detail *detail = &profile->calls.details.items[call->detail - 1];
        uint32_t root = profile->threads.items[call->thread].root;
        VEC_EACH (sample, detail->unplaced) {
            uint32_t node =
                place_path(placing, (struct tally_path){root, sample->node, TALLY_PROBED}).node;
            if (node != NONE)
                VEC_PUSH(detail->parts, (struct call_part){node, 0, sample->self_ns});
        }
        VEC_FREE(detail->unplaced);
    }
}
