/* Chooses the model of a suggested job, and how it is trained. */
#include "starter/training.h"

enum { STEPS_IN_AN_EPOCH = 64, MIN_BATCH = 16, MAX_BATCH = 4096 };

/* Click models overfit within a few epochs, and those of large logs after the first. */
void training_write(FILE *to, const suggested_job *job)
{
    const file_sample *s = job->sample;
    int64_t batch_size = INT64_C(1) << bits_for(s->rows / STEPS_IN_AN_EPOCH / 2);
    batch_size = s->is_whole ? min64(max64(batch_size, MIN_BATCH), MAX_BATCH) : MAX_BATCH;
    fprintf(to,
            "model: {type: dcn, precision: auto, %stop: [128, 64, 1], cross_layers: 2, "
            "cross_rank: 32, dropout: 0.3}\n",
            json_object_get(job->data, "dense") ? "bottom: [64, 32], " : "");
    fputs("optimizer:\n"
          "  sparse: {type: rowwise_adagrad, lr: 0.1}\n"
          "  dense: {type: adam, lr: 0.002}\n",
          to);
    if (!s->is_whole) {
        fprintf(to, "  decay: linear\ntrain: {batch_size: %" PRId64 ", epochs: 1}\n", batch_size);
    } else if (json_object_get(job->data, "eval") || json_object_get(job->data, "eval_fraction")) {
        fprintf(to,
                "# It ends once 3 evaluations in a row bring no gain, and keeps the best model.\n"
                "train: {batch_size: %" PRId64 ", epochs: 20, eval_every: epoch, patience: 3}\n",
                batch_size);
    } else {
        fprintf(to, "train: {batch_size: %" PRId64 ", epochs: 5}\n", batch_size);
    }
}
