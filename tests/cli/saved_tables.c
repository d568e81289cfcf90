/* saved-tables save|load FILE: trains tables on small batches and saves them, or loads them. Then
 * it prints their output for variable batches that are larger than any they have seen.
 * saved-tables copy FROM TO: loads any collection, and saves it with its state.
 * saved-tables checkpoint FILE FOLDER: loads it, and writes its checkpoint.
 * saved-tables restore FILE FOLDER TO: loads it and zeroes its state, loads the checkpoint into it,
 * and saves it with its state. */
#include <stdio.h>

#include <shardbag/state.h>

#include "support/batches.h"
#include "support/random_batch.h"

static const char *const FEATURES[] = {"item", "history", "tag"};
static const sb_table TABLES[] = {
    {sizeof(sb_table), "items", 300, 8, FEATURES, 2, .sharding = SB_SHARDING_ROW_WISE},
    {sizeof(sb_table), "tags", 5, 3, FEATURES + 2, 1, .pooling = SB_POOLING_MEAN},
};

static sb_matrix new_output(const sb_collection *c, int64_t sample_count)
{
    int64_t width = sb_collection_width(c);
    return matrix_of(NEW(float, (sample_count * width)), sample_count, width);
}

static sb_collection *train_and_save(sb_context *context, const char *path)
{
    sb_optimizer adagrad = {sizeof adagrad, SB_OPTIMIZER_ADAGRAD, .lr = 0.5};
    sb_collection_options options = {sizeof options, TABLES, 2, &adagrad, .seed = 3};
    sb_collection *c = NULL;
    MUST(sb_collection_create(context, &options, &c));
    dice d = {.seed = (uint64_t)sb_context_rank(context)};
    for (int64_t sample_count = 5; sample_count < 9; sample_count++) {
        sb_matrix pooled = new_output(c, sample_count);
        MUST(sb_collection_forward(c, batch_of(random_batch(&d, TABLES, 2, sample_count)), pooled));
        MUST(sb_collection_backward(c, pooled));
    }
    MUST(sb_collection_save(c, path, NULL));
    return c;
}

static void print_output(const sb_context *context, sb_collection *c, int64_t sample_count)
{
    dice d = {.seed = (uint64_t)sample_count};
    sb_batch *batch = batch_of(random_batch(&d, TABLES, 2, sample_count));
    sb_matrix pooled = new_output(c, sample_count);
    MUST(sb_collection_evaluate(c, KEEP(sb_batch_deduplicate(batch, &batch), batch), pooled));
    for (int64_t i = 0; sb_context_rank(context) == 0 && i < pooled.rows * pooled.columns; i++) {
        printf("%.9g\n", pooled.data[i]);
    }
}

static void zero_state(sb_collection *c)
{
    const size_t value_bytes[] = {
        [SB_VALUE_FP32] = 4, [SB_VALUE_BF16] = 2, [SB_VALUE_INT32] = 4, [SB_VALUE_INT64] = 8};
    sb_state *state = NULL;
    MUST(sb_state_create(c, &state));
    for (int64_t a = 0; a < sb_state_array_count(state); a++) {
        sb_array array = {.struct_size = sizeof array};
        sb_slice slice = {.struct_size = sizeof slice};
        MUST(sb_state_array(state, a, &array));
        for (int64_t i = 0; i < array.slice_count; i++) {
            MUST(sb_state_slice(state, a, i, &slice));
            memset(slice.data, 0, (size_t)(slice.rows * slice.columns) * value_bytes[slice.type]);
        }
    }
    MUST(sb_state_commit(state, 0, 0));
    sb_state_destroy(state);
}

static bool is_command(int argc, char **argv, const char *name, int path_count)
{
    return argc == 2 + path_count && strcmp(argv[1], name) == 0;
}

int main(int argc, char **argv)
{
    bool saves = is_command(argc, argv, "save", 1);
    bool prints = saves || is_command(argc, argv, "load", 1);
    bool checkpoints = is_command(argc, argv, "checkpoint", 2);
    bool restores = is_command(argc, argv, "restore", 3);
    if (!prints && !checkpoints && !restores && !is_command(argc, argv, "copy", 2)) {
        fprintf(stderr, "usage: saved-tables save|load FILE | copy FROM TO | checkpoint FILE "
                        "FOLDER | restore FILE FOLDER TO\n");
        return 2;
    }
    MPI_Init(&argc, &argv);
    sb_context *context = NULL;
    sb_collection *c = NULL;
    MUST(sb_context_create(MPI_COMM_WORLD, NULL, &context));
    if (saves) {
        c = train_and_save(context, argv[2]);
    } else {
        MUST(sb_collection_load(context, argv[2], NULL, &c));
    }
    if (restores) {
        zero_state(c);
        MUST(sb_checkpoint_load(c, argv[3], NULL));
    }
    if (prints) {
        print_output(context, c, 37);
        print_output(context, c, 101);
    } else if (checkpoints) {
        MUST(sb_checkpoint_save(c, argv[3], NULL));
    } else {
        MUST(sb_collection_save(c, argv[argc - 1],
                                &(sb_save_options){sizeof(sb_save_options), .with_state = true}));
    }
    sb_collection_destroy(c);
    sb_context_destroy(context);
    arena_release(&test_memory);
    MPI_Finalize();
    return 0;
}
