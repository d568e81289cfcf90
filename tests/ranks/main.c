/* rank-tests [--forked RANKS] [SUITE]: the suites on several ranks. They run on MPI under mpirun,
 * or with --forked on shared memory, where MPI is never initialised. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "comm/collective.h"
#include "ranks/world.h"
#include "support/forked.h"

extern const CU_TestInfo JSON_LINES_TESTS[], FOLDER_TESTS[];
extern const CU_TestInfo COLLECTION_TESTS[], INPUT_DIST_TESTS[], FAULT_TESTS[], AGREEMENT_TESTS[],
    SAVED_TESTS[], TRAFFIC_TESTS[], NETWORK_TESTS[], METRIC_TESTS[], ASSESSMENT_TESTS[],
    PREFETCH_TESTS[], THREAD_TESTS[], BF16_TESTS[], TEXT_FILE_TESTS[], CORPUS_TESTS[], JOIN_TESTS[],
    CACHE_TESTS[], SHUFFLER_TESTS[], SPLIT_TESTS[], SOUNDNESS_TESTS[], LABEL_TESTS[], KEYED_TESTS[],
    CONTEXT_TESTS[], DESCRIBE_TESTS[], JOINT_FILE_TESTS[], DIVERGENCE_TESTS[], HANDLE_TESTS[],
    LOOKUP_TESTS[], STATE_TESTS[], TRANSPORT_TESTS[], INTERRUPT_TESTS[], MPI_TESTS[], GRAPH_TESTS[];
extern const CU_TestInfo NUMBER_TESTS[], BAG_TESTS[], HISTORY_TESTS[];
extern const CU_TestInfo LATEST_ROW_TESTS[], FRAME_TESTS[], SHARED_MEMORY_TESTS[],
    SHARED_SUM_TESTS[];

sb_context *world;
static bool is_forked;

sb_status new_context(const sb_context_options *options, sb_context **context)
{
    return is_forked ? forked_context(options, context)
                     : sb_context_create(MPI_COMM_WORLD, options, context);
}

static void destroy_collection(void *c)
{
    sb_collection_destroy(c);
}

sb_collection *new_collection_of(sb_context *context, sb_collection_options options)
{
    sb_collection *c = NULL;
    options.struct_size = sizeof options;
    MUST(sb_collection_create(context, &options, &c));
    MUST(arena_defer(&test_memory, destroy_collection, c));
    return c;
}

sb_collection *new_collection(sb_context *context, const sb_table *tables, int64_t count,
                              sb_optimizer optimizer, sb_dedup dedup)
{
    optimizer.struct_size = sizeof optimizer;
    return new_collection_of(context, (sb_collection_options){0, tables, count, &optimizer,
                                                              .seed = SEED, .dedup = dedup});
}

sb_shard shard_at(const sb_collection *c, int64_t index)
{
    sb_shard description = {.struct_size = sizeof description};
    MUST(sb_collection_shard(c, index, &description));
    return description;
}

sb_matrix new_matrix(int64_t rows, int64_t columns)
{
    return matrix_of(NEW(float, rows *columns), rows, columns);
}

sb_status forward(sb_collection *c, sb_batch_arrays arrays, sb_matrix pooled)
{
    return sb_collection_forward(c, batch_of(arrays), pooled);
}

void use_threads(int count, int64_t grain)
{
    world->threads = count;
    world->grain = grain;
}

static void wait_for_all(void *unused)
{
    (void)unused;
    MUST(comm_barrier(world));
}

/* The barrier is released before the folder, so rank 0 removes nothing that others still read. */
const char *common_path(const char *name)
{
    char *path = NEW(char, PATH_MAX);
    snprintf(path, PATH_MAX, "%s", test_path(name));
    MUST(comm_broadcast(world, 0, path, PATH_MAX));
    MUST(arena_defer(&test_memory, wait_for_all, NULL));
    return path;
}

bool is_last_rank(void)
{
    return world->rank == world->size - 1;
}

/* LeakSanitizer's own functions, which are null in a build without it. */
// NOLINTBEGIN(clang-diagnostic-reserved-identifier)
__attribute__((weak)) void __lsan_disable(void);
__attribute__((weak)) void __lsan_enable(void);
__attribute__((weak)) void __lsan_do_leak_check(void);
// NOLINTEND(clang-diagnostic-reserved-identifier)

void ignore_leaks(bool ignores)
{
    if (__lsan_disable) {
        (ignores ? __lsan_disable : __lsan_enable)();
    }
}

static unsigned run_on_world(const char *only)
{
    const suite suites[] = {
        {"mpi", MPI_TESTS}, /* first, so that it can be left out */
        {"transport", TRANSPORT_TESTS},
        {"shared memory", SHARED_MEMORY_TESTS},
        {"interrupts", INTERRUPT_TESTS},
        {"context", CONTEXT_TESTS},
        {"describe", DESCRIBE_TESTS},
        {"collection", COLLECTION_TESTS},
        {"state", STATE_TESTS},
        {"lookups", LOOKUP_TESTS},
        {"handles", HANDLE_TESTS},
        {"keyed", KEYED_TESTS},
        {"input_dist", INPUT_DIST_TESTS},
        {"faults", FAULT_TESTS},
        {"divergence", DIVERGENCE_TESTS},
        {"agreement", AGREEMENT_TESTS},
        {"saved", SAVED_TESTS},
        {"joint files", JOINT_FILE_TESTS},
        {"traffic", TRAFFIC_TESTS},
        {"shared sums", SHARED_SUM_TESTS},
        {"network", NETWORK_TESTS},
        {"graphs", GRAPH_TESTS},
        {"prefetch", PREFETCH_TESTS},
        {"threads", THREAD_TESTS},
        {"bf16", BF16_TESTS},
        {"metrics", METRIC_TESTS},
        {"assessment", ASSESSMENT_TESTS},
        {"text files", TEXT_FILE_TESTS},
        {"json lines", JSON_LINES_TESTS},
        {"folders", FOLDER_TESTS},
        {"frames", FRAME_TESTS},
        {"corpus", CORPUS_TESTS},
        {"numbers", NUMBER_TESTS},
        {"bags", BAG_TESTS},
        {"splits", SPLIT_TESTS},
        {"latest rows", LATEST_ROW_TESTS},
        {"soundness", SOUNDNESS_TESTS},
        {"labels", LABEL_TESTS},
        {"joins", JOIN_TESTS},
        {"histories", HISTORY_TESTS},
        {"cache", CACHE_TESTS},
        {"shuffler", SHUFFLER_TESTS},
        {0},
    };
    MUST(new_context(NULL, &world));
    unsigned failures = run_suites(suites + is_forked, only, world->rank != 0);
    sb_context_destroy(world);
    if (__lsan_do_leak_check) {
        __lsan_do_leak_check();
    }
    return failures;
}

static int run_forked(int ranks, const char *only)
{
    int has_begun = 0;
    setvbuf(stdout, NULL, _IOLBF, 0);
    fork_ranks(ranks);
    unsigned failures = run_on_world(only);
    MPI_Initialized(&has_begun);
    if (has_begun) {
        fprintf(stderr, "MPI was initialised\n");
    }
    return failures > 0 || has_begun;
}

int main(int argc, char **argv)
{
    is_forked = argc > 2 && strcmp(argv[1], "--forked") == 0;
    if (is_forked) {
        return run_forked((int)strtol(argv[2], NULL, 10), argv[3]);
    }
    int thread_level = 0;
    /* Open MPI leaks as it starts and as it ends, so only what lies between is checked. */
    ignore_leaks(true);
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &thread_level);
    ignore_leaks(false);
    unsigned failures = run_on_world(argv[1]);
    MPI_Finalize();
    return failures > 0;
}
