/* The training run: read, plan, loop, evaluate, report. */
#include <math.h>

#include "core/clock.h"
#include "core/handle.h"
#include "data/corpus.h"
#include "data/order.h"
#include "dense/loss.h"
#include "job/keys.h"
#include "plan/topology.h"
#include "train/auc.h"
#include "train/outline.h"
#include "train/recorder.h"
#include "train/report.h"

typedef struct trainer {
    arena *memory;
    sb_context *context;
    const sb_job *job;
    corpus corpus;
    network network;
    schedule schedule;
    report report;
    savings savings;
    recorder recorder;
    int64_t *rows; /* this rank's, in the batch at hand */
    gathered batch;
} trainer;

static bool is_reporter(const trainer *t)
{
    return t->context->rank == 0;
}

/* What can be found wrong without the data, which may take long to read. */
static sb_status check_inputs(trainer *t, const sb_train_options *given)
{
    const sb_train_options *options = &t->report.options;
    SB_TRY(STRUCT_IMPORT(&t->report.options, given));
    if (!options->out) {
        return REFUSE("training needs a folder for its results");
    }
    SB_TRY(dedup_check_mode(options->dedup));
    SB_TRY(network_check(t->job, dense_column_count(&t->job->data)));
    SB_TRY(recorder_init(t->context->rank, options, &t->recorder));
    return is_reporter(t) ? folder_create(options->out) : SB_OK;
}

static sb_status agree_on_inputs(const trainer *t)
{
    SB_TRY(dist_require_same(t->context, "jobs", job_to_json(t->job)));
    return dist_require_same(
        t->context, "options",
        json_pack("{s:o, s:s, s:o, s:I}", "out", json_of_path(t->report.options.out), "dedup",
                  DEDUP_NAMES[t->report.options.dedup], "record", json_of_path(t->recorder.folder),
                  "record_steps", (json_int_t)t->recorder.step_count));
}

static json_t *dataset_outline(const dataset *data)
{
    return json_pack("{s:I, s:o}", "rows", (json_int_t)data->row_count, "digest",
                     json_sprintf("%016" PRIx64, data->digest));
}

static sb_status load_data(trainer *t, int64_t budget)
{
    const corpus *c = &t->corpus;
    const train_config *config = &t->job->train;
    SB_TRY_ALL(t->context, corpus_load(t->memory, t->job, budget, &t->corpus));
    int64_t steps_per_epoch = divide_up(c->train.row_count, config->batch_size);
    t->schedule =
        (schedule){steps_per_epoch, min64(steps_per_epoch * config->epochs, config->max_steps)};
    t->report.schedule = t->schedule;
    return dist_require_same(t->context, "data files",
                             json_pack("{s:o, s:o}", "train", dataset_outline(&c->train), "eval",
                                       dataset_outline(&c->eval)));
}

static void pass_on(const sb_train_options *options, name_list warnings)
{
    for (int64_t i = 0; options->on_warning && i < warnings.count; i++) {
        options->on_warning(warnings.items[i], options->user);
    }
}

static sb_status start_report(trainer *t)
{
    SB_TRY(report_start(t->memory, &t->report, &t->network.tables->plan));
    pass_on(&t->report.options, t->network.tables->request.cluster.warnings);
    pass_on(&t->report.options, t->corpus.warnings);
    return SB_OK;
}

static sb_status prepare(trainer *t)
{
    SCOPED_ARENA(sample_memory);
    const sb_train_options *options = &t->report.options;
    network_request request = {
        .job = t->job, .dedup = options->dedup, .profile = options->profile, .plan = options->plan};
    SB_TRY(agree_on_inputs(t));
    SB_TRY(topology_discover(t->memory, t->context, &request.around.cluster));
    SB_TRY(load_data(t, request.around.cluster.memory[t->context->rank]));
    SB_TRY_ALL(t->context, outline_corpus(&sample_memory, &t->corpus, is_reporter(t), &request));
    SB_TRY(network_init(t->memory, t->context, &request, &t->network));
    SB_TRY_ALL(t->context,
               savings_init(t->memory, &t->network.tables->request.tables, &t->savings));
    SB_TRY(recorder_start(t->memory, &t->recorder, &t->network, t->job, t->schedule.step_count));
    return sb_context_agree(t->context, is_reporter(t) ? start_report(t) : SB_OK);
}

/* The positions of a global batch within its epoch. The last one may be short. */
static range batch_positions(const trainer *t, const dataset *data, int64_t batch)
{
    int64_t size = t->job->train.batch_size;
    return (range){batch * size, min64((batch + 1) * size, data->row_count)};
}

/* Gathers this rank's slice of the positions, which may be empty. A NULL order is the files'. */
static sb_status gather_slice(trainer *t, const dataset *data, const sample_order *order,
                              range positions)
{
    range slice = range_piece(range_size(positions), t->context->rank, t->context->size);
    SB_TRY(RESERVE(t->memory, t->rows, range_size(slice)));
    for (int64_t i = 0; i < range_size(slice); i++) {
        int64_t position = positions.begin + slice.begin + i;
        t->rows[i] = order ? order_row(*order, position) : position;
    }
    return dataset_gather(t->memory, data, &t->corpus.encoder,
                          (sb_ints){t->rows, range_size(slice), SB_INT64}, &t->batch);
}

static sb_status run_steps(trainer *t, sb_train_result *result)
{
    const dataset *data = &t->corpus.train;
    const train_config *config = &t->job->train;
    double start = clock_seconds();
    sb_status reported = SB_OK; /* agreed on together with the next batch */
    for (int64_t step = 0; step < t->schedule.step_count; step++) {
        int64_t epoch = step / t->schedule.steps_per_epoch;
        sample_order order = order_of_epoch(data->row_count, (uint64_t)config->seed, epoch);
        range positions = batch_positions(t, data, step % t->schedule.steps_per_epoch);
        SB_TRY_ALL(t->context,
                   status_first(reported,
                                gather_slice(t, data, config->shuffle ? &order : NULL, positions)));
        double loss = 0;
        SB_TRY(network_train_step(&t->network, &t->batch.samples, &loss));
        SB_TRY(recorder_add_step(&t->recorder, step, &t->batch.samples));
        savings_add_step(&t->savings, &t->network.tables->route.dedup);
        result->samples += range_size(positions);
        reported =
            is_reporter(t) ? report_step(&t->report, step + 1, range_size(positions), loss) : SB_OK;
    }
    SB_TRY_ALL(t->context, reported);

    double seconds = clock_seconds() - start;
    SB_TRY(dist_reduce_doubles(t->context, DIST_MAX, &seconds, 1));
    result->steps = t->schedule.step_count;
    result->samples_per_s = (double)result->samples / seconds;
    return savings_sum(t->context, &t->savings);
}

static sb_status evaluate(trainer *t, sb_train_result *result)
{
    const dataset *data = &t->corpus.eval;
    const samples *s = &t->batch.samples;
    scored *scores = NULL;
    int64_t count = 0;
    double loss_sum = 0;
    /* Of each batch a rank takes its equal share, or one sample more. */
    int64_t batch_count = divide_up(data->row_count, t->job->train.batch_size);
    SB_TRY_ALL(t->context,
               RESERVE(t->memory, scores, data->row_count / t->context->size + batch_count));
    for (int64_t batch = 0; batch < batch_count; batch++) {
        SB_TRY_ALL(t->context, gather_slice(t, data, NULL, batch_positions(t, data, batch)));
        SB_TRY(network_evaluate(&t->network, s));
        const float *logits = network_output(&t->network).data;
        for (int64_t i = 0; i < s->count; i++) {
            scores[count++] = (scored){logits[i], s->labels[i] > 0};
            loss_sum += loss_of(logits[i], s->labels[i]);
        }
    }
    SB_TRY(dist_reduce_doubles(t->context, DIST_SUM, &loss_sum, 1));
    if (!isfinite(loss_sum)) {
        return status_new(SB_ERROR_DIVERGED,
                          "the eval loss is not finite; lower the learning rates");
    }
    result->eval_samples = data->row_count;
    result->logloss = loss_sum / (double)data->row_count;
    return auc_compute(t->context, scores, count, &result->auc);
}

sb_status sb_train(sb_context *context, const sb_job *job, const sb_train_options *options,
                   sb_train_result *result)
{
    SCOPED_ARENA(memory);
    trainer t = {.memory = &memory, .context = context, .job = job};
    sb_train_result outcome = {.auc = NAN, .logloss = NAN};
    SB_TRY(dist_enter(context, (call){.name = __func__},
                      status_first(STRUCT_EXPORT(result, &outcome), check_inputs(&t, options))));
    SB_TRY(prepare(&t));
    SB_TRY(run_steps(&t, &outcome));
    if (t.corpus.eval.row_count > 0) {
        SB_TRY(evaluate(&t, &outcome));
    }
    SB_TRY_ALL(context,
               is_reporter(&t) ? report_finish(&t.report, context, &t.savings, &outcome) : SB_OK);
    return STRUCT_EXPORT(result, &outcome);
}
