// A node's overhead is an estimate, as likely too high as too low. Stopping each node at zero would
// keep only the errors of one sign, and inflate a short function with many callers. So the errors
// cancel within each function first: what some of its nodes lack is taken from the rest, in
// proportion, and only the function as a whole stops at zero.
#include "profile/overhead.h"

#include "base/arithmetic.h"

#include <sys/param.h>

struct balance {
    uint64_t surplus, deficit;
};

uint64_t ticks_to_ns(const struct profile *profile, uint64_t ticks) {
    return scale(ticks, 1000000000, profile->ticks_per_second);
}

static size_t account_of(const struct node *node) {
    return node->function == NONE ? 0 : node->function + 1;
}

uint64_t *net_self_ns(const struct profile *profile) {
    struct balance *balances = zeroed(profile->functions.count + 1, sizeof *balances);
    VEC_EACH (node, profile->nodes) {
        balances[account_of(node)].surplus += excess(node->self, node->overhead);
        balances[account_of(node)].deficit += excess(node->overhead, node->self);
    }
    uint64_t *net = zeroed(profile->nodes.count, sizeof *net);
    for (size_t i = 0; i < profile->nodes.count; i++) {
        const struct node *node = &profile->nodes.items[i];
        struct balance balance = balances[account_of(node)];
        net[i] =
            ticks_to_ns(profile, scale(excess(node->self, node->overhead),
                                       excess(balance.surplus, balance.deficit), balance.surplus));
    }
    free(balances);
    return net;
}

void settle_times(struct profile *profile) {
    uint64_t *net = net_self_ns(profile);
    bool elapsed = clock_includes_waiting(profile->clock);
    for (size_t i = 0; i < profile->nodes.count; i++) {
        struct node *node = &profile->nodes.items[i];
        node->overhead = excess(ticks_to_ns(profile, node->self), net[i]);
        node->self = node->overhead + net[i];
        node->waiting = elapsed ? MIN(ticks_to_ns(profile, node->waiting), net[i]) : 0;
    }
    profile->ticks_per_second = 1000000000;
    free(net);
}
