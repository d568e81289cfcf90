/* Checks a node's core bindings against the rule that each thread has a core to itself. */
#include "cluster/binding.h"

#include "base/numbers.h"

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

/* The fewest cores that any rank has to itself. A rank's cores are divided among all ranks whose
 * binding lies within them. */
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
        const rank_facts *rank = node.ranks[i];
        int64_t usual = rank->max_threads ? min64(share, rank->max_threads) : share;
        least = min64(least, rank->threads ? rank->threads : usual);
    }
    return (int)least;
}

static bool any_spans_domains(node_ranks node)
{
    bool spans = false;
    for (int i = 0; i < node.count; i++) {
        spans |= node.ranks[i]->spans_domains;
    }
    return spans;
}

/* Each remedy gives the flags of three launchers, whichever MPI this is built with. */
#define FLAGS(open_mpi, mpich, slurm) \
    open_mpi " with Open MPI's mpirun, " mpich " with MPICH's mpiexec, or " slurm \
             " with Slurm's srun"

/* Slurm counts each hardware thread as a CPU, unless it is told to use one in each core. */
static sb_status advise_binding(arena *memory, int threads, const char **remedy)
{
    return arena_print(memory, remedy,
                       FLAGS("--map-by slot:PE=%d --bind-to core", "-bind-to core:%d",
                             "--cpus-per-task=%d --threads-per-core=1 --cpu-bind=cores"),
                       threads, threads, threads);
}

static sb_status advise_rank_on_each_core(arena *memory, int cores, const char **remedy)
{
    return arena_print(memory, remedy,
                       "one thread in each rank and a rank on each core: " FLAGS(
                           "--map-by ppr:%d:node --bind-to core", "-ppn %d -bind-to core",
                           "--ntasks-per-node=%d --threads-per-core=1"),
                       cores, cores, cores);
}

/* Describes the launch's worst fault and its remedy, or leaves both NULL. */
static sb_status find_fault(arena *memory, node_ranks node, int threads, const char **fault,
                            const char **remedy)
{
    int cores = available_cores(node);
    int busy = node.count * threads;
    const char *workers = threads == 1 ? "ranks" : "threads";
    if (busy > cores) {
        SB_TRY(arena_print(memory, fault, "%d %s share %d core%s", busy, workers, cores,
                           plural(cores)));
        return advise_rank_on_each_core(memory, cores, remedy);
    }
    if (least_share_of_cores(node) < threads) {
        SB_TRY(arena_print(memory, fault, "%s are bound to share cores", workers));
        return advise_binding(memory, threads, remedy);
    }
    if (2 * busy < cores) {
        SB_TRY(arena_print(memory, fault, "%d of its %d cores are idle", cores - busy, cores));
        return advise_rank_on_each_core(memory, cores, remedy);
    }
    if (any_spans_domains(node)) {
        *fault = "ranks may move to another NUMA domain than that of their shards";
        *remedy = "a rank or more in each domain, and bind them there: " FLAGS(
            "--map-by numa --bind-to numa", "-bind-to numa", "--cpu-bind=ldoms");
    }
    return SB_OK;
}

sb_status binding_check(arena *memory, node_ranks node, int threads, name_list *warnings)
{
    SCOPED_ARENA(scratch);
    const char *fault = NULL;
    const char *remedy = NULL;
    SB_TRY(find_fault(&scratch, node, threads, &fault, &remedy));
    if (!fault) {
        return SB_OK;
    }
    SB_TRY(RESERVE(memory, warnings->items, warnings->count + 1));
    return arena_print(memory, &warnings->items[warnings->count++], "node %d: %s; use %s",
                       node.number, fault, remedy);
}
