/* Chooses the model of a suggested job, and how it is trained. */
#include "starter/training.h"

#include <inttypes.h>

#include "base/numbers.h"

enum { DIM = 16, MAX_PIECES = 16 };
/* The min_count is the number of rows over ROWS_FOR_A_COUNT, up to MAX_MIN_COUNT. */
enum { ROWS_FOR_A_COUNT = 2000, MAX_MIN_COUNT = 10 };
enum { STEPS_IN_AN_EPOCH = 64, MIN_BATCH = 16, MAX_BATCH = 4096 };

/* Rare values call for a min_count, since a row of their own would overfit. */
json_t *training_add_table_keys(json_t *table, const data_facts *data, const value_facts *values)
{
    int64_t min_count = min64(data->rows / ROWS_FOR_A_COUNT, MAX_MIN_COUNT);
    bool has_vocabulary = !values->is_hashed && !values->is_cycle;
    bool has_rare = values->distinct > data->sampled_rows / 100 || values->rare > 0;
    table = json_put(table, "dim", json_integer(DIM));
    return has_vocabulary && has_rare && min_count > 1
               ? json_put(table, "min_count", json_integer(min_count))
               : table;
}

int64_t training_pieces(const data_facts *data, const value_facts *values)
{
    (void)data;
    return min64(max64(values->distinct - 1, 1), MAX_PIECES);
}

/* Click models overfit within a few epochs, and those of large logs after the first. */
void training_write(FILE *to, const data_facts *data)
{
    int64_t batch_size = INT64_C(1) << bits_for(data->rows / STEPS_IN_AN_EPOCH / 2);
    batch_size = data->is_whole ? min64(max64(batch_size, MIN_BATCH), MAX_BATCH) : MAX_BATCH;
    fprintf(to,
            "model: {type: dcn, precision: auto, %stop: [128, 64, 1], cross_layers: 2, "
            "cross_rank: 32, dropout: 0.3}\n",
            data->dense_count > 0 ? "bottom: [64, 32], " : "");
    fputs("optimizer:\n"
          "  sparse: {type: rowwise_adagrad, lr: 0.1}\n"
          "  dense: {type: adam, lr: 0.002}\n",
          to);
    if (!data->is_whole) {
        fprintf(to, "  decay: linear\ntrain: {batch_size: %" PRId64 ", epochs: 1}\n", batch_size);
    } else if (data->has_eval) {
        fprintf(to,
                "# It ends once 3 evaluations in a row bring no gain, and keeps the best model.\n"
                "train: {batch_size: %" PRId64 ", epochs: 20, eval_every: epoch, patience: 3}\n",
                batch_size);
    } else {
        fprintf(to, "train: {batch_size: %" PRId64 ", epochs: 5}\n", batch_size);
    }
}
