/* The training run: read, plan, loop, evaluate, report. */
#include <math.h>

#include "core/handle.h"
#include "dense/loss.h"
#include "job/keys.h"
#include "plan/topology.h"
#include "train/auc.h"
#include "train/breakdown.h"
#include "train/feed.h"
#include "train/outline.h"
#include "train/recorder.h"
#include "train/report.h"
#include "train/trace.h"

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
    trace trace;
    feed feed;
    int64_t step; /* at hand, from 0 */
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
    SB_TRY(is_reporter(t) ? folder_create(options->out) : SB_OK);
    return trace_init(t->context, options->trace, &t->trace);
}

static sb_status agree_on_inputs(const trainer *t)
{
    SB_TRY(dist_require_same(t->context, "jobs", job_to_json(t->job)));
    return dist_require_same(
        t->context, "options",
        json_pack("{s:o, s:s, s:o, s:I, s:o, s:b}", "out", json_of_path(t->report.options.out),
                  "dedup", DEDUP_NAMES[t->report.options.dedup], "record",
                  json_of_path(t->recorder.folder), "record_steps",
                  (json_int_t)t->recorder.step_count, "trace", json_of_path(t->trace.path),
                  "overlap", !t->report.options.no_overlap));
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
    t->feed = (feed){t->memory, t->context, c, .config = config};
    int64_t steps_per_epoch = feed_batch_count(&t->feed, &c->train);
    t->schedule =
        (schedule){steps_per_epoch, min64(steps_per_epoch * config->epochs, config->max_steps)};
    t->report.schedule = t->schedule;
    return dist_require_same(t->context, "data files",
                             json_pack("{s:o, s:o}", "train", dataset_outline(&c->train), "eval",
                                       dataset_outline(&c->eval)));
}

static sb_status start_report(trainer *t)
{
    SB_TRY(report_start(t->memory, &t->report, &t->network.tables->plan));
    const sb_train_options *options = &t->report.options;
    pass_warnings(t->context, t->network.warnings, options->on_warning, options->user);
    pass_warnings(t->context, t->corpus.warnings, options->on_warning, options->user);
    return SB_OK;
}

static sb_status prepare(trainer *t)
{
    SCOPED_ARENA(sample_memory);
    const sb_train_options *options = &t->report.options;
    network_request request = {.job = t->job,
                               .dedup = options->dedup,
                               .no_overlap = options->no_overlap,
                               .profile = options->profile,
                               .plan = options->plan};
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

static sb_status read_next_step(void *reader)
{
    trainer *t = reader;
    return feed_read_step(&t->feed, t->step + 1);
}

/* Takes over `local`, to agree on it along with the step's own. */
static sb_status run_step(trainer *t, sb_status local, double *loss)
{
    bool overlaps = t->network.overlaps;
    const samples *s = feed_samples(&t->feed, t->step);
    lookahead next = {read_next_step, t, feed_samples(&t->feed, t->step + 1)};
    if (!local && (t->step == 0 || !overlaps)) {
        local = feed_read_step(&t->feed, t->step);
    }
    bool looks_ahead = overlaps && t->step + 1 < t->schedule.step_count;
    SB_TRY(network_train_step(&t->network, s, local, looks_ahead ? &next : NULL, loss));
    meter_switch(&t->context->meter, DOING_OTHER);
    savings_add_step(&t->savings, &t->network.tables->route->dedup);
    return recorder_add_step(&t->recorder, t->step, s);
}

static sb_status run_steps(trainer *t, sb_train_result *result)
{
    SB_TRY(trace_start(t->memory, &t->trace));
    meter_take(&t->context->meter);
    double start = clock_seconds();
    sb_status reported = SB_OK;
    for (; t->step < t->schedule.step_count; t->step++) {
        double loss = 0;
        SB_TRY(run_step(t, reported, &loss));
        int64_t sample_count = t->network.tables->route->global_sample_count;
        result->samples += sample_count;
        reported =
            is_reporter(t) ? report_step(&t->report, t->step + 1, sample_count, loss) : SB_OK;
    }
    SB_TRY_ALL(t->context, reported);
    double seconds = clock_seconds() - start;
    account spent = meter_take(&t->context->meter);
    SB_TRY(dist_reduce_doubles(t->context, DIST_MAX, &seconds, 1));
    result->steps = t->schedule.step_count;
    result->samples_per_s = (double)result->samples / seconds;
    SB_TRY(breakdown_of(t->network.tables, &spent, result->steps, &result->breakdown));
    SB_TRY(trace_finish(&t->trace));
    return savings_sum(t->context, &t->savings);
}

static sb_status evaluate(trainer *t, sb_train_result *result)
{
    const dataset *data = &t->corpus.eval;
    scored *scores = NULL;
    int64_t count = 0;
    double loss_sum = 0;
    /* Of each batch a rank takes its equal share, or one sample more. */
    int64_t batch_count = feed_batch_count(&t->feed, data);
    SB_TRY_ALL(t->context,
               RESERVE(t->memory, scores, data->row_count / t->context->size + batch_count));
    for (int64_t batch = 0; batch < batch_count; batch++) {
        const samples *s = feed_samples(&t->feed, batch);
        SB_TRY(network_evaluate(&t->network, s, feed_read_eval(&t->feed, batch)));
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
