/* Chooses the model of a suggested job, and how it is trained. The aim is a model that overfits
 * slowly and smoothly, so that early stopping finds a good one on data of any size. */
#include "starter/training.h"

#include <inttypes.h>
#include <math.h>

#include "base/numbers.h"
#include "base/text.h"
#include "job/labels.h"

enum { MOST_GRADES_OF_A_RATING = 11 };
enum { DIM = 16, IDLE_DIM = 4, MOST_SUGGESTED_PIECES = 16 };
enum { ROWS_FOR_A_COUNT = 50000, LEAST_MIN_COUNT = 2, MAX_MIN_COUNT = 10 };
enum { STEPS_IN_AN_EPOCH = 256, MIN_BATCH = 16, SMALL_BATCH = 64, MAX_BATCH = 4096 };
enum { MIN_STEPS_BETWEEN_EVALUATIONS = 10, PATIENCE = 4, MAX_EPOCHS = 50, BLIND_EPOCHS = 3 };

/* A log of this size overfits in its second epoch, and is too costly to find that out on. */
enum { ONE_EPOCH_ROWS = 5000000 };

#define SPARSE_LR 0.3
#define IDLE_LR 0.03
#define DENSE_LR 0.005
#define DROPOUT 0.3
#define PRECISE_DENSE_LR 0.002
#define PRECISE_DROPOUT 0.1
#define QUIET_SCALE 0.01

/* In standard deviations of what chance gives. */
#define LEAST_LABEL_EVIDENCE 3

/* Adagrad's first step is as long for an id that occurs once as for any other. An eps of this much
 * of one sample's share of the batch keeps an id's steps short until its gradients have added up.
 */
#define EPS_IN_SAMPLES 0.5

/* Weight decay lets the dense model forget in about this many epochs. */
#define REMEMBERED_EPOCHS 5
#define MAX_WEIGHT_DECAY 0.5

/* A quantity's table can only add what its pieces miss. If its values do not even differ in their
 * labels, a table of the usual size and rate would mostly learn noise. */
static bool is_idle(const value_facts *values)
{
    return values->is_dense && values->label_evidence < LEAST_LABEL_EVIDENCE;
}

/* With a min_count, the rarest values train the row that new ones will get. Some hours or weekdays
 * may not be in the training rows at all, so those start near zero. */
json_t *training_add_table_keys(json_t *table, const data_facts *data, const value_facts *values)
{
    table = json_put(table, "dim", json_integer(is_idle(values) ? IDLE_DIM : DIM));
    if (!values->is_hashed && !values->is_cycle && values->rare > 0) {
        int64_t count = min64(max64(data->rows / ROWS_FOR_A_COUNT, LEAST_MIN_COUNT), MAX_MIN_COUNT);
        table = json_put(table, "min_count", json_integer(count));
    }
    if (values->is_cycle || is_idle(values)) {
        table = json_put(table, "init_scale", json_real(QUIET_SCALE));
    }
    return is_idle(values) ? json_put(table, "optimizer", json_pack("{s:f}", "lr", IDLE_LR))
                           : table;
}

int64_t training_pieces(const value_facts *values)
{
    return min64(max64(values->distinct - 1, 1), MOST_SUGGESTED_PIECES);
}

static int64_t power_of_two_from(int64_t count)
{
    return INT64_C(1) << bits_for(count);
}

/* Batches under SMALL_BATCH are too noisy for the rates, but an epoch needs some steps. */
static int64_t batch_size_for(int64_t rows)
{
    int64_t least = min64(max64(power_of_two_from(rows / SMALL_BATCH), MIN_BATCH), SMALL_BATCH);
    return min64(max64(power_of_two_from(rows / STEPS_IN_AN_EPOCH), least), MAX_BATCH);
}

/* To two digits, for a job that people read. */
static short_text rounded(double value)
{
    double scale = pow(10, 1 - floor(log10(value)));
    return text_of_real(round(value * scale) / scale);
}

/* An amount or a probability must be fitted closely, which noise in training hinders. A rating is
 * mostly noise itself, and overfits as a click does. */
static bool needs_precision(const data_facts *data)
{
    return data->label_grades > (data->loss == LOSS_SQUARED ? MOST_GRADES_OF_A_RATING : 0);
}

double training_dropout(const data_facts *data)
{
    return needs_precision(data) ? PRECISE_DROPOUT : DROPOUT;
}

static void write_optimizer(FILE *to, double dense_lr, int64_t batch_size, int64_t epoch_steps)
{
    double weight_decay = 1 / (dense_lr * REMEMBERED_EPOCHS * (double)epoch_steps);
    fprintf(
        to,
        "optimizer:\n"
        "  sparse: {type: rowwise_adagrad, lr: %s, eps: %s}  # a large eps holds rare ids back\n"
        "  dense: {type: adam, lr: %s, weight_decay: %s}\n",
        text_of_real(SPARSE_LR).text, rounded(EPS_IN_SAMPLES / (double)batch_size).text,
        text_of_real(dense_lr).text, rounded(fmin(weight_decay, MAX_WEIGHT_DECAY)).text);
}

static void write_early_stopping(FILE *to, int64_t batch_size, int64_t epoch_steps,
                                 const char *metric)
{
    fprintf(to,
            "# It ends once %d evaluations in a row bring no gain, and keeps the best model.\n"
            "train: {batch_size: %" PRId64 ", epochs: %d, eval_every: %" PRId64
            ", patience: %d, best_by: %s}\n",
            PATIENCE, batch_size, MAX_EPOCHS,
            max64(divide_up(epoch_steps, 2), MIN_STEPS_BETWEEN_EVALUATIONS), PATIENCE, metric);
}

void training_write_preset(FILE *to, const data_facts *data)
{
    fputs("model: {type: dcn, precision: auto, ", to);
    if (data->dense_count > 0) {
        fprintf(to, "bottom: [%d], ", BOTTOM_WIDTH);
    }
    fprintf(to, "top: [%d, 1], cross_layers: %d, cross_rank: %d, dropout: %s}\n", TOP_WIDTH,
            CROSS_LAYERS, CROSS_RANK, text_of_real(training_dropout(data)).text);
}

void training_write(FILE *to, const data_facts *data)
{
    int64_t batch_size = batch_size_for(data->rows);
    int64_t epoch_steps = divide_up(data->rows, batch_size);
    write_optimizer(to, needs_precision(data) ? PRECISE_DENSE_LR : DENSE_LR, batch_size,
                    epoch_steps);
    if (data->rows >= ONE_EPOCH_ROWS) {
        fprintf(to, "  decay: linear\ntrain: {batch_size: %" PRId64 ", epochs: 1}\n", batch_size);
        return;
    }
    fputs("  averaging: 0.5  # of the dense weights, over about half of the steps\n", to);
    if (data->has_eval) {
        write_early_stopping(to, batch_size, epoch_steps,
                             loss_is_of_amount(data->loss) ? "rmse" : "logloss");
    } else {
        fprintf(to, "train: {batch_size: %" PRId64 ", epochs: %d}\n", batch_size, BLIND_EPOCHS);
    }
}
