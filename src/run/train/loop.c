/* The training loop. Each turn takes a step, reports, and may then evaluate, write a checkpoint and
 * stop. The ranks vote on those three because their signals and clocks differ. A flag rides on the
 * step to say whether any rank has a proposal, and only then is there a vote. `advance` is one
 * turn. */
#include "run/train/loop.h"

#include <assert.h>

#include "embed/state/local_rows.h"
#include "run/loss_curve.h"
#include "run/train/evaluation.h"
#include "step/breakdown.h"

/* What follows a step. Each rank proposes one, and all do the highest. */
typedef enum action { GO_ON, WRITE_CHECKPOINT, STOP_AT_LIMIT, STOP_ON_REQUEST } action;

/* The numbers that a rank proposes. The greatest of each holds. */
enum { ACTION, EVALUATION, FULL_TABLE, PROPOSAL_SIZE };

typedef struct loop {
    trainer *trainer;
    double last_checkpoint; /* when it ended */
    double last_evaluation;
    double other_seconds; /* spent on checkpoints and evaluations */
    bool may_prune;       /* a checkpoint has been written or read since the last pruning */
    bool *was_full;       /* for each table, whether it has been warned of */
    sb_status reported;   /* of rank 0's last report; it joins the next vote, to save one */
    int64_t proposal[PROPOSAL_SIZE];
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
    if (t->step == t->first.step || !overlaps) {
        local = status_first(local, feed_read_step(&t->feed, t->step));
    }
    bool looks_ahead = overlaps && t->step + 1 < t->step_count;
    return network_train_step(&t->network, feed_samples(&t->feed, t->step), local,
                              looks_ahead ? &next : NULL, loss);
}

/* A checkpoint's weights can be finite, and yet so large that the first step from it diverges. */
static sb_status explain_divergence(const trainer *t, sb_status status)
{
    bool is_first_step = t->step > t->first.origin && t->step == t->first.step;
    return is_first_step && sb_status_code(status) == SB_ERROR_DIVERGED
               ? status_at(status,
                           "the checkpoint of step %" PRId64
                           " has diverged itself; move it out of %s to resume from the one before",
                           t->step, t->checkpoints.folder)
               : status;
}

/* Whether periodic work is due after so many steps. `last` is when it was last done. */
static bool is_due(const trainer *t, int64_t steps, interval every, double last)
{
    return (every.steps > 0 && steps % every.steps == 0) ||
           (every.is_epoch && feed_cursor(&t->feed, steps).position == 0) ||
           (every.seconds > 0 && clock_seconds() - last >= every.seconds);
}

static bool wants_evaluation(const loop *l, int64_t steps)
{
    const trainer *t = l->trainer;
    interval every = t->job->train.eval_every;
    return interval_is_set(every) &&
           (steps == t->step_count || is_due(t, steps, every, l->last_evaluation));
}

/* The time limit does not stop a run after its last step, or no resume would ever get through the
 * final evaluation. */
static action propose_action(const loop *l, int64_t steps)
{
    const trainer *t = l->trainer;
    if (trainer_is_asked_to_stop(t)) {
        return STOP_ON_REQUEST;
    }
    if (steps == t->step_count) {
        return WRITE_CHECKPOINT;
    }
    if (t->options.time_limit_s > 0 && clock_seconds() - t->start >= t->options.time_limit_s) {
        return STOP_AT_LIMIT;
    }
    return is_due(t, steps, t->job->train.checkpoint_every, l->last_checkpoint) ? WRITE_CHECKPOINT
                                                                                : GO_ON;
}

/* Called late in a step. Returns whether anything but the next step should follow it. */
static bool propose(void *user)
{
    loop *l = user;
    const trainer *t = l->trainer;
    l->proposal[ACTION] = propose_action(l, t->step + 1);
    l->proposal[EVALUATION] = wants_evaluation(l, t->step + 1);
    l->proposal[FULL_TABLE] = local_find_full_table(t->network.tables, l->was_full);
    return l->proposal[ACTION] != GO_ON || l->proposal[EVALUATION] || l->proposal[FULL_TABLE] >= 0;
}

/* Old checkpoints go only once a further step has shown that the newest gives a finite loss, or at
 * the end. A resume that takes no step removes nothing. */
static void prune(loop *l)
{
    const trainer *t = l->trainer;
    double start = clock_seconds();
    if (l->may_prune && t->step > t->first.step && t->context->rank == 0) {
        sb_status lost = run_folder_check_owner(t->folder);
        warn_of(t->warner, lost ? lost
                                : checkpoints_prune(&t->checkpoints, t->job->train.keep_checkpoints,
                                                    t->evaluations.best.step, t->spared_steps));
    }
    l->other_seconds += clock_seconds() - start;
    l->may_prune = false;
}

/* Warns once of each keyed table, when it first displaces an id or turns one away. */
static void warn_of_full_table(const loop *l, int64_t index)
{
    const trainer *t = l->trainer;
    const sb_table *table = &collection_tables(t->network.tables)->tables[index];
    l->was_full[index] = true;
    warn_of(t->warner, REFUSE("table \"%s\" is full at step %" PRId64
                              ": new ids now take the rows that were seen longest ago; "
                              "to keep those, raise its rows from %" PRId64 ", or its min_count",
                              table->name, t->step, table->rows));
}

/* When the curve is full, each two points merge into one that covers twice the steps. */
static void add_to_curve(sb_loss_curve *curve, int64_t earlier_steps, double loss)
{
    int64_t width = loss_curve_width(earlier_steps + 1);
    if (curve->count == SB_CURVE_POINTS && earlier_steps == width * SB_CURVE_POINTS / 2) {
        for (int64_t i = 0; i < SB_CURVE_POINTS / 2; i++) {
            curve->losses[i] = (curve->losses[2 * i] + curve->losses[2 * i + 1]) / 2;
        }
    }
    curve->count = earlier_steps / width + 1;
    double *mean = &curve->losses[curve->count - 1];
    *mean += (loss - *mean) / (double)(earlier_steps % width + 1);
}

/* Adds the step that has just ended to the statistics, the recording and the report. */
static sb_status note_step(loop *l, double loss, bool will_evaluate, sb_train_result *result)
{
    trainer *t = l->trainer;
    const batch_facts *done = &t->network.trained;
    dedup_stats_add_step(&t->dedup_stats, done->dedup, done->sample_count);
    SB_TRY(recorder_add_step(&t->recorder, t->step - 1, feed_samples(&t->feed, t->step - 1)));
    add_to_curve(&result->curve, t->step - 1 - t->first.step, loss);
    result->samples += done->global_sample_count;
    if (t->context->rank == 0) {
        l->reported = report_step(&t->report, t->step, feed_cursor(&t->feed, t->step),
                                  done->global_sample_count, loss, will_evaluate);
    }
    return SB_OK;
}

/* If a request to stop cuts it short, the step's checkpoint says that it is awaited. Its time
 * counts toward no phase of the step. */
static sb_status evaluate_now(loop *l, action *next)
{
    trainer *t = l->trainer;
    meter *m = &t->context->meter;
    meter_totals before = m->spent;
    double start = clock_seconds();
    sb_evaluation metrics = {.step = t->step};
    SB_TRY_ALL(t->context, take_reported(l));
    sb_status status = evaluate(t, &t->corpus.splits.eval, &metrics);
    t->awaits_evaluation = sb_status_code(status) == SB_STOPPED;
    if (t->awaits_evaluation) {
        sb_status_free(status);
        *next = STOP_ON_REQUEST;
        return SB_OK;
    }
    SB_TRY(status);
    bool is_best = evaluations_add(t, &metrics);
    bool is_over = evaluations_end_run(t);
    if (is_over || (is_best && *next == GO_ON)) {
        *next = WRITE_CHECKPOINT;
    }
    if (is_over && t->context->rank == 0) {
        report_progress(&t->report, t->step, feed_cursor(&t->feed, t->step));
    }
    l->reported = t->context->rank == 0 ? report_evaluation(&t->report, &metrics) : SB_OK;
    l->last_evaluation = clock_seconds();
    l->other_seconds += l->last_evaluation - start;
    m->spent = before;
    return SB_OK;
}

/* Makes the evaluation that a stop cut short. Its step has a checkpoint already. */
static sb_status evaluate_awaited(loop *l)
{
    const trainer *t = l->trainer;
    action next = GO_ON;
    SB_TRY(evaluate_now(l, &next));
    if (next == STOP_ON_REQUEST) {
        return trainer_stopped(t, "on request");
    }
    SB_TRY_ALL(t->context, take_reported(l));
    return sb_context_agree(t->context,
                            t->context->rank == 0 ? trainer_amend_checkpoint(t) : SB_OK);
}

static sb_status write_checkpoint(loop *l)
{
    double start = clock_seconds();
    SB_TRY(trainer_write_checkpoint(l->trainer, take_reported(l)));
    l->may_prune = true;
    l->last_checkpoint = clock_seconds();
    l->other_seconds += l->last_checkpoint - start;
    return SB_OK;
}

static sb_status advance(loop *l, sb_train_result *result)
{
    trainer *t = l->trainer;
    double loss = 0;
    assert(t->step == sb_collection_steps(t->network.tables));
    SB_TRY(explain_divergence(t, run_step(t, take_reported(l), &loss)));
    t->step++;

    int64_t *votes = l->proposal;
    SB_TRY(t->network.flag.is_raised ? comm_reduce_ints(t->context, COMM_MAX, votes, PROPOSAL_SIZE)
                                     : SB_OK);
    action next = (action)votes[ACTION];

    meter_switch(&t->context->meter, DOING_OTHER);
    prune(l);
    if (votes[FULL_TABLE] >= 0) {
        warn_of_full_table(l, votes[FULL_TABLE]);
    }
    SB_TRY(note_step(l, loss, votes[EVALUATION], result));
    if (votes[EVALUATION]) {
        SB_TRY(evaluate_now(l, &next));
    }
    if (next >= WRITE_CHECKPOINT) {
        SB_TRY(write_checkpoint(l));
    }
    if (next >= STOP_AT_LIMIT) {
        return trainer_stopped(t, next == STOP_AT_LIMIT ? "at the time limit" : "on request");
    }
    return SB_OK;
}

/* The keys are counted now, since evaluate_run may load an earlier checkpoint. */
static sb_status count_keys(trainer *t)
{
    const table_set *tables = collection_tables(t->network.tables);
    SB_TRY_ALL(t->context, RESERVE(t->memory, t->key_counts, tables->count));
    for (int64_t i = 0; i < tables->count; i++) {
        if (tables->tables[i].keyed) {
            sb_key_counts *counts = &t->key_counts[t->keyed_count++];
            counts->struct_size = sizeof *counts;
            SB_TRY(sb_collection_key_counts(t->network.tables, i, counts));
        }
    }
    return SB_OK;
}

static sb_status fill_result(trainer *t, double seconds, const meter_totals *spent,
                             sb_train_result *result)
{
    SB_TRY(comm_reduce_doubles(t->context, COMM_MAX, &seconds, 1));
    result->steps = t->step;
    result->resumed_from_step = t->first.step > t->first.origin ? t->first.step : 0;
    result->continued_from_step = t->first.origin;
    result->samples_per_s = (double)(result->samples - t->first.samples) / fmax(seconds, 1e-9);
    SB_TRY(breakdown_of(t->network.tables, spent, max64(t->step - t->first.step, 1),
                        &result->breakdown));
    SB_TRY(count_keys(t));
    return dedup_stats_sum(t->context, &t->dedup_stats);
}

sb_status loop_train(trainer *t, sb_train_result *result)
{
    bool *was_full = NULL;
    SB_TRY_ALL(t->context, RESERVE(t->memory, was_full, t->job->tables.count));
    SB_TRY(trace_start(t->memory, &t->trace));
    meter_take(&t->context->meter);
    double start = clock_seconds();
    loop l = {t, .last_checkpoint = start, .last_evaluation = start, .may_prune = true,
              .was_full = was_full};
    t->network.flag = (step_flag){propose, &l, false};
    sb_status status = t->awaits_evaluation ? evaluate_awaited(&l) : SB_OK;
    result->samples = t->first.samples;
    while (!status && t->step < t->step_count && !evaluations_end_run(t)) {
        status = advance(&l, result);
    }
    t->network.flag = (step_flag){0};
    double seconds = clock_seconds() - start - l.other_seconds;
    meter_totals spent = meter_take(&t->context->meter);
    if (!status || sb_status_code(status) == SB_STOPPED) {
        prune(&l);
        status = status_first(trace_finish(&t->trace, t->warner), status);
    }
    SB_TRY(status);
    return fill_result(t, seconds, &spent, result);
}
