/* Looks up a variable batch in a table that is sharded over all ranks, and takes one step.
 *     cc lookup.c $(pkg-config --cflags --libs shardbag) -o lookup && mpirun -n 2 ./table_feature
 */
#include <shardbag.h>
#include <stdio.h>

enum { SAMPLES = 4, DIM = 8 };

static void check(sb_status status)
{
    if (status) {
        fprintf(stderr, "%s\n", sb_status_message(status));
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    sb_context *context;
    check(sb_context_create(MPI_COMM_WORLD, NULL, &context));
    int rank = sb_context_rank(context);

    sb_table table = {sizeof table, "history", 1000, DIM, .sharding = SB_SHARDING_ROW_WISE};
    sb_optimizer sgd = {sizeof sgd, SB_OPTIMIZER_SGD, .lr = 0.01};
    sb_collection_options options = {sizeof options, &table, 1, .optimizer = &sgd};
    sb_collection *tables;
    check(sb_collection_create(context, &options, &tables));

    /* Four samples of two users. Each history is stored, sent, pooled and updated once. */
    int64_t ids[] = {7, 42, 900, 13, rank % 1000};
    int64_t lengths[] = {3, 2};
    int64_t bag_count = 2;
    int64_t bag_of_sample[SAMPLES] = {0, 0, 0, 1};
    sb_batch_arrays arrays = {.struct_size = sizeof arrays,
                              .keys = &table.name,
                              .key_count = 1,
                              .lengths = {lengths, 2, SB_INT64},
                              .values = {ids, 5, SB_INT64},
                              .stride_per_key_per_rank = {&bag_count, 1, SB_INT64},
                              .inverse_indices = {bag_of_sample, SAMPLES, SB_INT64}};
    sb_batch *batch;
    check(sb_batch_create(&arrays, &batch));

    float sums[SAMPLES][DIM];
    sb_matrix pooled = {.data = sums[0], .rows = SAMPLES, .columns = DIM};
    for (int step = 0; step < 2; step++) {
        check(sb_collection_forward(tables, batch, pooled));
        printf("rank %d, step %d: %g %g %g %g\n", rank, step, sums[0][0], sums[1][0], sums[2][0],
               sums[3][0]);
        check(sb_collection_backward(tables, pooled)); /* the gradient of half their squares */
    }

    sb_batch_destroy(batch);
    sb_collection_destroy(tables);
    sb_context_destroy(context);
    MPI_Finalize();
    return 0;
}
