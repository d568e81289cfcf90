/* After each step the ranks vote on whether to write a checkpoint and whether to stop, since
 * signals and clocks differ from rank to rank. */
#include "train/loop.h"

#include "dense/loss.h"
#include "train/auc.h"
#include "train/breakdown.h"

/* In rising order, so that the highest of the ranks' wishes is what all do. */
typedef enum wish { GO_ON, WRITE_CHECKPOINT, STOP_AT_LIMIT, STOP_ON_REQUEST } wish;

typedef struct loop {
    trainer *trainer;
    double last_checkpoint; /* when it ended */
    double checkpoint_seconds;
    bool may_prune;     /* once a step has shown that the newest checkpoint gives a finite loss */
    sb_status reported; /* by rank 0, to be agreed on along with whatever comes next */
} loop;

static sb_status take_reported(loop *l)
{
    sb_status taken = l->reported;
    l->reported = SB_OK;
    return taken;
}

static sb_status read_next_step(void *reader)
{
    trainer *t = reader;
    return feed_read_step(&t->feed, t->step + 1);
}

static sb_status run_step(trainer *t, sb_status local, double *loss)
{
    bool overlaps = t->network.overlaps;
    lookahead next = {read_next_step, t, feed_samples(&t->feed, t->step + 1)};
    if (!local && (t->step == t->first.step || !overlaps)) {
        local = feed_read_step(&t->feed, t->step);
    }
    bool looks_ahead = overlaps && t->step + 1 < t->step_count;
    return network_train_step(&t->network, feed_samples(&t->feed, t->step), local,
                              looks_ahead ? &next : NULL, loss);
}

static bool is_asked_to_stop(const trainer *t)
{
    return t->options.should_stop && t->options.should_stop(t->options.user);
}

/* The limit does not stop a run after its last step: it could then never get through its
 * evaluation. */
static wish own_wish(const loop *l)
{
    const trainer *t = l->trainer;
    interval every = t->job->train.checkpoint_every;
    double now = clock_seconds();
    if (is_asked_to_stop(t)) {
        return STOP_ON_REQUEST;
    }
    if (t->step == t->step_count) {
        return WRITE_CHECKPOINT;
    }
    if (t->options.time_limit_s > 0 && now - t->start >= t->options.time_limit_s) {
        return STOP_AT_LIMIT;
    }
    bool is_due = every.steps > 0 ? t->step % every.steps == 0
                                  : every.seconds > 0 && now - l->last_checkpoint >= every.seconds;
    return is_due ? WRITE_CHECKPOINT : GO_ON;
}

static sb_status write_checkpoint(loop *l)
{
    SCOPED_ARENA(scratch);
    trainer *t = l->trainer;
    const dataset *data = &t->corpus.train;
    const window *unreported = &t->report.since_metrics;
    run_state state = {{t->step, t->report.samples, feed_cursor(&t->feed, t->step), data->row_count,
                        data->digest, unreported->samples, unreported->loss_sum},
                       t->job,
                       &t->network.tables->plan,
                       t->corpus.encoder.vocabularies,
                       &t->tensors,
                       t->weight_count};
    sb_checkpoint_note note = {.step = t->step};
    double start = clock_seconds();
    meter_switch(&t->context->meter, DOING_CHECKPOINT);
    sb_status status =
        status_first(take_reported(l), shelf_path(&scratch, &t->shelf, t->step, &note.folder));
    SB_TRY_ALL(t->context,
               status_first(status, t->report.metrics ? file_sync(t->report.metrics) : SB_OK));
    SB_TRY(status_at(shelf_add(&t->shelf, &state, &note.bytes),
                     "the checkpoint of step %" PRId64 " failed, and any earlier ones stand",
                     t->step));
    trainer_announce(t, note, start);
    l->may_prune = true;
    l->last_checkpoint = clock_seconds();
    l->checkpoint_seconds += l->last_checkpoint - start;
    return SB_OK;
}

static void prune(loop *l)
{
    const trainer *t = l->trainer;
    double start = clock_seconds();
    if (l->may_prune && t->context->rank == 0) {
        warn_of(t->warner, shelf_prune(&t->shelf, t->job->train.keep_checkpoints));
    }
    l->checkpoint_seconds += clock_seconds() - start;
    l->may_prune = false;
}

/* Weights can be finite and yet too large to go on from. */
static sb_status explain_divergence(const trainer *t, sb_status status)
{
    bool is_first_step = t->step > 0 && t->step == t->first.step;
    return is_first_step && sb_status_code(status) == SB_ERROR_DIVERGED
               ? status_at(status,
                           "the checkpoint of step %" PRId64
                           " has diverged itself; move it out of %s to resume from the one before",
                           t->step, t->shelf.folder)
               : status;
}

static sb_status stopped(const trainer *t, wish why)
{
    return status_new(
        SB_STOPPED,
        "stopped %s, with a checkpoint of step %" PRId64 " of %" PRId64 "; go on with --resume",
        why == STOP_AT_LIMIT ? "at the time limit" : "on request", t->step, t->step_count);
}

static sb_status advance(loop *l, sb_train_result *result)
{
    trainer *t = l->trainer;
    double loss = 0;
    SB_TRY(explain_divergence(t, run_step(t, take_reported(l), &loss)));
    const route *done = t->network.tables->route;
    t->step++;
    int64_t agreed = own_wish(l);
    SB_TRY(dist_reduce_ints(t->context, DIST_MAX, &agreed, 1));

    meter_switch(&t->context->meter, DOING_OTHER);
    prune(l);
    savings_add_step(&t->savings, &done->dedup);
    SB_TRY(recorder_add_step(&t->recorder, t->step - 1, feed_samples(&t->feed, t->step - 1)));
    result->samples += done->global_sample_count;
    if (t->context->rank == 0) {
        l->reported = report_step(&t->report, t->step, feed_cursor(&t->feed, t->step),
                                  done->global_sample_count, loss);
    }
    SB_TRY(agreed >= WRITE_CHECKPOINT ? write_checkpoint(l) : SB_OK);
    return agreed >= STOP_AT_LIMIT ? stopped(t, (wish)agreed) : SB_OK;
}

sb_status loop_train(trainer *t, sb_train_result *result)
{
    SB_TRY(trace_start(t->memory, &t->trace));
    meter_take(&t->context->meter);
    double start = clock_seconds();
    loop l = {t, .last_checkpoint = start, .may_prune = true};
    sb_status status = SB_OK;
    result->samples = t->first.samples;
    while (!status && t->step < t->step_count) {
        status = advance(&l, result);
    }
    double seconds = clock_seconds() - start - l.checkpoint_seconds;
    account spent = meter_take(&t->context->meter);
    if (!status || sb_status_code(status) == SB_STOPPED) {
        prune(&l);
        status = status_first(trace_finish(&t->trace, t->warner), status);
    }
    SB_TRY(status);

    SB_TRY(dist_reduce_doubles(t->context, DIST_MAX, &seconds, 1));
    result->steps = t->step;
    result->resumed_from_step = t->first.step;
    result->samples_per_s = (double)(result->samples - t->first.samples) / fmax(seconds, 1e-9);
    SB_TRY(breakdown_of(t->network.tables, &spent, max64(t->step - t->first.step, 1),
                        &result->breakdown));
    return savings_sum(t->context, &t->savings);
}

sb_status loop_evaluate(trainer *t, sb_train_result *result)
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
        SB_TRY(network_evaluate(&t->network, s,
                                is_asked_to_stop(t) ? stopped(t, STOP_ON_REQUEST)
                                                    : feed_read_eval(&t->feed, batch)));
        const float *logits = network_output(&t->network).data;
        for (int64_t i = 0; i < s->count; i++) {
            scores[count++] = (scored){logits[i], s->labels[i] > 0};
            loss_sum += loss_of(logits[i], s->labels[i]);
        }
    }
    meter_switch(&t->context->meter, DOING_OTHER);
    SB_TRY(dist_reduce_doubles(t->context, DIST_SUM, &loss_sum, 1));
    if (!isfinite(loss_sum)) {
        return status_new(SB_ERROR_DIVERGED,
                          "the eval loss is not finite; lower the learning rates");
    }
    result->eval_samples = data->row_count;
    result->logloss = loss_sum / (double)data->row_count;
    return auc_compute(t->context, scores, count, &result->auc);
}
