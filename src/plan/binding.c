/* Each thread of a rank wants one core to itself. */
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

/* Each rank's cores are shared by the ranks that are confined to them. */
static int least_share_of_cores(node_ranks node)
{
    int64_t least = available_cores(node) / node.count;
    for (int i = 0; i < node.count; i++) {
        const core_set *cores = &node.ranks[i]->bound_cores;
        int confined = 0;
        for (int j = 0; j < node.count; j++) {
            confined += is_within(&node.ranks[j]->bound_cores, cores);
        }
        least = min64(least, core_count(cores) / max64(confined, 1));
    }
    return (int)least;
}

int binding_threads(node_ranks node)
{
    int share = (int)max64(least_share_of_cores(node), 1);
    int64_t least = INT32_MAX;
    for (int i = 0; i < node.count; i++) {
        least = min64(least, node.ranks[i]->threads ? node.ranks[i]->threads : share);
    }
    return (int)least;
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

static sb_status name_remedies(arena *memory, node_ranks node, int threads, const char **bind,
                               const char **fill)
{
    int cores = available_cores(node);
    SB_TRY(threads == 1
               ? arena_print(memory, bind,
                             "mpirun --map-by core --bind-to core, or srun --cpu-bind=cores")
               : arena_print(memory, bind,
                             "mpirun --map-by slot:PE=%d --bind-to core, or srun "
                             "--cpus-per-task=%d --cpu-bind=cores",
                             threads, threads));
    return arena_print(memory, fill,
                       "one thread in each rank and mpirun --map-by ppr:%d:node --bind-to core, or "
                       "srun --ntasks-per-node=%d",
                       cores, cores);
}

sb_status binding_check(arena *memory, node_ranks node, int threads, name_list *warnings)
{
    SCOPED_ARENA(scratch);
    const char *bind = NULL;
    const char *fill = NULL;
    const char *fault = NULL;
    int cores = available_cores(node);
    int busy = node.count * threads;
    const char *workers = threads == 1 ? "ranks" : "threads";
    SB_TRY(name_remedies(&scratch, node, threads, &bind, &fill));
    if (busy > cores) {
        SB_TRY(arena_print(&scratch, &fault, "%d %s share %d core%s", busy, workers, cores,
                           plural(cores)));
        return warn(memory, warnings, node, fault, fill);
    }
    if (least_share_of_cores(node) < threads) {
        SB_TRY(arena_print(&scratch, &fault, "%s are bound to share cores", workers));
        return warn(memory, warnings, node, fault, bind);
    }
    if (2 * busy < cores) {
        SB_TRY(arena_print(&scratch, &fault, "%d of its %d cores are idle", cores - busy, cores));
        return warn(memory, warnings, node, fault, fill);
    }
    return has_wanderer(node)
               ? warn(memory, warnings, node,
                      "ranks may move to another NUMA domain than that of their shards",
                      "a rank or more in each domain, as with mpirun --map-by numa --bind-to numa, "
                      "or srun --cpu-bind=ldoms")
               : SB_OK;
}
