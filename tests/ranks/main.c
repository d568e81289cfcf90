/* The suites that run under mpirun. */
#include <limits.h>
#include <stdio.h>

#include "ranks/world.h"

extern const CU_TestInfo COLLECTION_TESTS[], INPUT_DIST_TESTS[], FAULT_TESTS[], AGREEMENT_TESTS[],
    SAVED_TESTS[], TRAFFIC_TESTS[], NETWORK_TESTS[], AUC_TESTS[], PREFETCH_TESTS[], THREAD_TESTS[],
    BF16_TESTS[], TEXT_FILE_TESTS[], CORPUS_TESTS[], JOIN_TESTS[], CACHE_TESTS[], SHUFFLER_TESTS[],
    SPLIT_TESTS[], SOUNDNESS_TESTS[], KEYED_TESTS[], CONTEXT_TESTS[], DESCRIBE_TESTS[],
    JOINT_FILE_TESTS[], DIVERGENCE_TESTS[], LOOKUP_FORM_TESTS[], LOOKUP_TESTS[], STATE_TESTS[];

sb_context *world;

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

const char *common_path(const char *name)
{
    char *path = NEW(char, PATH_MAX);
    snprintf(path, PATH_MAX, "%s", test_path(name));
    MPI_Bcast(path, PATH_MAX, MPI_CHAR, 0, MPI_COMM_WORLD);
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

int main(int argc, char **argv)
{
    const suite suites[] = {
        {"context", CONTEXT_TESTS},
        {"describe", DESCRIBE_TESTS},
        {"collection", COLLECTION_TESTS},
        {"state", STATE_TESTS},
        {"lookups", LOOKUP_TESTS},
        {"lookup forms", LOOKUP_FORM_TESTS},
        {"keyed", KEYED_TESTS},
        {"input_dist", INPUT_DIST_TESTS},
        {"faults", FAULT_TESTS},
        {"divergence", DIVERGENCE_TESTS},
        {"agreement", AGREEMENT_TESTS},
        {"saved", SAVED_TESTS},
        {"joint files", JOINT_FILE_TESTS},
        {"traffic", TRAFFIC_TESTS},
        {"network", NETWORK_TESTS},
        {"prefetch", PREFETCH_TESTS},
        {"threads", THREAD_TESTS},
        {"bf16", BF16_TESTS},
        {"auc", AUC_TESTS},
        {"text files", TEXT_FILE_TESTS},
        {"corpus", CORPUS_TESTS},
        {"splits", SPLIT_TESTS},
        {"soundness", SOUNDNESS_TESTS},
        {"joins", JOIN_TESTS},
        {"cache", CACHE_TESTS},
        {"shuffler", SHUFFLER_TESTS},
        {0},
    };
    int thread_level = 0;
    /* Open MPI leaks as it starts and as it ends, so only what lies between is checked. */
    ignore_leaks(true);
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &thread_level);
    ignore_leaks(false);
    MUST(sb_context_create(MPI_COMM_WORLD, NULL, &world));
    unsigned failures = run_suites(suites, argv[1], world->rank != 0);
    sb_context_destroy(world);
    if (__lsan_do_leak_check) {
        __lsan_do_leak_check();
    }
    MPI_Finalize();
    return failures > 0;
}
