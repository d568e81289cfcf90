/* Takes a trainer through its stages, and writes and loads its checkpoints. */
#include "run/train/trainer.h"

#include <assert.h>

#include "embed/state/load.h"
#include "job/change.h"
#include "job/metrics.h"
#include "job/optimizer.h"
#include "nn/ops/loss.h"
#include "run/outline.h"
#include "store/weights.h"

/* Limits what a run that is resumed many times accumulates. Later warnings are not kept. */
enum { MAX_LASTING_WARNINGS = 1000 };

/* Only the data tells a yes or no from a probability. */
static sb_status check_best_by(const corpus *c)
{
    const metric *by = &METRICS[c->job.train.best_by];
    label_config first = data_label(&c->job.data, 0);
    if (metric_suits(by, SB_LABEL_YES_OR_NO) || loss_is_of_amount(first.loss) ||
        parse_stats_labels(&c->splits.train.stored, 0, LABEL_NUMBER) > 0) {
        return SB_OK;
    }
    return REFUSE("%s: best_by: the first label, \"%s\", is a yes or no, which has no %s; use auc "
                  "or logloss, or put an amount first",
                  c->job.path, first.name, by->name);
}

static sb_status open_corpus(trainer *t, const predecessor *before)
{
    const sb_train_options *options = &t->options;
    cache_request request = {.context = t->context,
                             .least_segment_bytes = USUAL_SEGMENT_BYTES,
                             .warner = t->warner,
                             .deadline =
                                 options->time_limit_s > 0 ? t->start + options->time_limit_s : 0,
                             .should_stop = options->should_stop,
                             .on_parsed = options->on_parsed,
                             .user = options->user};
    SB_TRY_ALL(t->context, corpus_cache_folder(t->memory, t->job, options->out, &request.folder));
    SB_TRY(corpus_open(t->memory, &request, t->job, before, &t->corpus));
    t->job = &t->corpus.job;
    SB_TRY_ALL(t->context, corpus_check(t->memory, before, &t->corpus));
    return sb_context_agree(t->context, check_best_by(&t->corpus));
}

sb_status trainer_load_data(trainer *t, const codebook *given, const predecessor *before)
{
    assert(!t->feed.corpus);
    SB_TRY(open_corpus(t, before));
    SB_TRY(corpus_complete(t->memory, t->context, given, &t->corpus));
    SB_TRY_ALL(t->context, feed_init(t->memory, t->context, &t->corpus, &t->feed));
    return evaluation_digest(&t->feed, &t->corpus.splits.eval, &t->eval_digest);
}

static sb_status list_tensors(trainer *t)
{
    const network *n = &t->network;
    SB_TRY(model_keep_average(t->network_memory, n->model));
    SB_TRY(weights_list(t->network_memory, n->tables, n->model, &t->tensors));
    t->weight_count = t->tensors.tensor_count;
    return weights_add_state(t->network_memory, n->tables, n->model, &t->tensors);
}

sb_status trainer_build_network(trainer *t, const char *saved_plan, bool will_be_loaded)
{
    SCOPED_ARENA(sample_memory);
    const sb_train_options *options = &t->options;
    network *n = &t->network;
    network_request request = {.job = t->job,
                               .dedup = options->dedup,
                               .no_overlap = options->no_overlap,
                               .profile = options->profile,
                               .plan = saved_plan ? saved_plan : options->plan,
                               .is_plan_saved = saved_plan != NULL,
                               .around = {t->cluster, .will_be_loaded = will_be_loaded}};
    assert(t->feed.corpus);
    arena_release(t->network_memory);
    SB_TRY_ALL(t->context, outline_corpus(&sample_memory, t->context, &t->corpus, &request));
    SB_TRY(network_init(t->network_memory, t->context, &request, n));
    return sb_context_agree(t->context, list_tensors(t));
}

void trainer_scale_labels(const trainer *t, const sb_job *before)
{
    const graph *g = &t->network.model->graph;
    for (int64_t i = 0; i < data_label_count(&t->job->data); i++) {
        spread values = t->corpus.labels.spreads[i];
        if (!before || status_failed(job_check_same_meaning(before, "", t->job, i))) {
            loss_scale_label(g, i, values.mean, values.deviation);
        } else if (values.deviation > 0 && !loss_scale_suits(g, i, values.mean, values.deviation)) {
            warn_of(t->warner,
                    REFUSE("label \"%s\" runs from %g to %g with a mean of %g, far from what "
                           "the model is scaled for, so it will learn badly; give it the model's "
                           "unit, remove wild values, or train a new model",
                           data_label(&t->job->data, i).name, values.least, values.most,
                           values.mean));
        }
    }
}

void trainer_set_position(trainer *t, run_position first)
{
    network *n = &t->network;
    assert(n->tables && n->model);
    t->first = first;
    t->step = t->feed.first_step = n->model->steps = first.step;
    state_set_step(n->tables, first.step);
    t->feed.first = first.next;
    t->step_count = feed_step_count(&t->feed, first.origin);
    n->schedule_origin = first.schedule_origin;
    n->optimizer.schedule =
        schedule_over(t->job->optimizer.schedule, t->step_count - first.schedule_origin);
}

sb_status trainer_load(const checkpoint *c, void *user)
{
    const trainer *t = user;
    return sb_context_agree(t->context, checkpoint_load(c, &t->tensors, t->network.tables));
}

sb_status trainer_load_step(trainer *t, int64_t step)
{
    return checkpoints_use_step(&t->checkpoints, step, trainer_load, t);
}

static void announce(const trainer *t, sb_checkpoint_note note, double start)
{
    note.seconds = clock_seconds() - start;
    if (t->options.on_checkpoint && t->context->rank == 0) {
        t->options.on_checkpoint(&note, t->options.user);
    }
}

void trainer_announce_read(const trainer *t, const checkpoint *c, double start)
{
    sb_checkpoint_note note = {c->folder, c->position.step, shard_set_bytes(&c->shards),
                               .was_read = true};
    announce(t, note, start);
}

static run_position position_of(const trainer *t)
{
    return (run_position){.step = t->step,
                          .origin = t->first.origin,
                          .schedule_origin = t->first.schedule_origin,
                          .samples = t->report.samples,
                          .next = feed_cursor(&t->feed, t->step),
                          .data_rows = t->corpus.splits.train.row_count,
                          .data_digest = t->corpus.splits.digest,
                          .unreported_samples = t->report.since_metrics.samples,
                          .unreported_loss = t->report.since_metrics.loss_sum,
                          .evaluations = t->evaluations,
                          .eval_digest = t->eval_digest,
                          .awaits_evaluation = t->awaits_evaluation};
}

sb_status trainer_write_checkpoint(const trainer *t, sb_status local)
{
    SCOPED_ARENA(scratch);
    assert(t->step > t->first.step && t->step == sb_collection_steps(t->network.tables));
    run_state state = {.position = position_of(t),
                       .provenance = {.lineage = &t->corpus.splits.lineage,
                                      .spared_steps = t->spared_steps,
                                      .warnings = t->lasting_warnings},
                       .job = t->job,
                       .plan = collection_plan(t->network.tables),
                       .codebook = &t->corpus.decoder.codebook,
                       .tensors = &t->tensors,
                       .weight_count = t->weight_count};
    sb_checkpoint_note note = {.step = t->step};
    double start = clock_seconds();
    meter_switch(&t->context->meter, DOING_CHECKPOINT);
    sb_status status =
        status_first(local, checkpoints_path(&scratch, &t->checkpoints, t->step, &note.folder));
    SB_TRY_ALL(t->context,
               status_first(status, t->context->rank == 0 ? report_sync(&t->report) : SB_OK));
    SB_TRY(status_at(checkpoints_add(&t->checkpoints, &state, &note.bytes),
                     "the checkpoint of step %" PRId64 " failed, and any earlier ones stand",
                     t->step));
    announce(t, note, start);
    return SB_OK;
}

sb_status trainer_amend_checkpoint(const trainer *t)
{
    SCOPED_ARENA(scratch);
    const char *folder = NULL;
    run_position position = position_of(t);
    assert(t->step == t->first.step && !t->awaits_evaluation);
    SB_TRY(report_sync(&t->report));
    SB_TRY(checkpoints_path(&scratch, &t->checkpoints, t->step, &folder));
    return checkpoint_amend(folder, &position);
}

sb_status trainer_keep_warning(trainer *t, const char *message)
{
    name_list *kept = &t->lasting_warnings;
    for (int64_t i = 0; i < kept->count; i++) {
        if (kept->count == MAX_LASTING_WARNINGS || strcmp(kept->items[i], message) == 0) {
            return SB_OK;
        }
    }
    SB_TRY(arena_print(t->memory, &message, "%s", message));
    return names_add(t->memory, kept, message);
}

bool trainer_is_asked_to_stop(const trainer *t)
{
    return t->options.should_stop && t->options.should_stop(t->options.user);
}

sb_status trainer_stopped(const trainer *t, const char *why)
{
    return status_new(SB_STOPPED,
                      "stopped %s, with a checkpoint of step %" PRId64 " of %" PRId64
                      "; go on with --resume",
                      why, t->step, t->step_count);
}
