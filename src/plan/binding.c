/* A rank is one thread, and so wants one core to itself. */
#include "plan/binding.h"

#include "core/numbers.h"

int core_count(const core_set *cores)
{
    int count = 0;
    for (int i = 0; i < CORE_WORDS; i++) {
        count += __builtin_popcountll(cores->words[i]);
    }
    return count;
}

static bool is_within(const core_set *inner, const core_set *outer)
{
    uint64_t outside = 0;
    for (int i = 0; i < CORE_WORDS; i++) {
        outside |= inner->words[i] & ~outer->words[i];
    }
    return outside == 0;
}

static int available_cores(node_ranks node)
{
    core_set all = {{0}};
    for (int rank = 0; rank < node.count; rank++) {
        for (int i = 0; i < CORE_WORDS; i++) {
            all.words[i] |= node.ranks[rank]->allowed_cores.words[i];
        }
    }
    int64_t granted = node.ranks[0]->granted_cores;
    return (int)(granted > 0 ? min64(granted, core_count(&all)) : core_count(&all));
}

/* Whether some rank's cores hold more ranks than there are of them. */
static bool has_crowded_cores(node_ranks node)
{
    for (int i = 0; i < node.count; i++) {
        const core_set *cores = &node.ranks[i]->bound_cores;
        int confined = 0;
        for (int j = 0; j < node.count; j++) {
            confined += is_within(&node.ranks[j]->bound_cores, cores);
        }
        if (confined > core_count(cores)) {
            return true;
        }
    }
    return false;
}

static bool has_wanderer(node_ranks node)
{
    bool wanders = false;
    for (int i = 0; i < node.count; i++) {
        wanders |= node.ranks[i]->bound_domains > 1;
    }
    return wanders;
}

static sb_status warn(arena *memory, name_list *warnings, node_ranks node, const char *fault,
                      const char *remedy)
{
    SB_TRY(RESERVE(memory, warnings->items, warnings->count + 1));
    return arena_print(memory, &warnings->items[warnings->count++], "node %d: %s; use %s",
                       node.number, fault, remedy);
}

sb_status binding_check(arena *memory, node_ranks node, name_list *warnings)
{
    SCOPED_ARENA(scratch);
    const char *bind = "mpirun --map-by core --bind-to core, or srun --cpu-bind=cores";
    const char *fill = NULL;
    const char *fault = NULL;
    int cores = available_cores(node);
    SB_TRY(arena_print(&scratch, &fill,
                       "mpirun --map-by ppr:%d:node --bind-to core, or srun --ntasks-per-node=%d",
                       cores, cores));
    if (node.count > cores) {
        SB_TRY(arena_print(&scratch, &fault, "%d ranks share %d core%s", node.count, cores,
                           plural(cores)));
        return warn(memory, warnings, node, fault, fill);
    }
    if (has_crowded_cores(node)) {
        return warn(memory, warnings, node, "ranks are bound to share cores", bind);
    }
    if (2 * node.count < cores) {
        SB_TRY(arena_print(&scratch, &fault, "%d of its %d cores are idle", cores - node.count,
                           cores));
        return warn(memory, warnings, node, fault, fill);
    }
    return has_wanderer(node)
               ? warn(memory, warnings, node,
                      "ranks may move to another NUMA domain than that of their shards", bind)
               : SB_OK;
}
