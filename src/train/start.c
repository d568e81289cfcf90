/* The ways to begin: from the seed, a weights file, a checkpoint of the run, or one of another. */
#include "embed/keyed.h"
#include "job/change.h"
#include "job/optimizer.h"
#include "store/contract.h"
#include "store/weights.h"
#include "train/evaluation.h"
#include "train/inherit.h"
#include "train/outline.h"
#include "train/trainer.h"
#include "train/vectors.h"

static sb_status open_corpus(trainer *t)
{
    const sb_train_options *options = &t->options;
    cache_request request = {t->context,         NULL,
                             USUAL_PIECE_BYTES,  options->should_stop,
                             options->on_parsed, options->user};
    SB_TRY_ALL(t->context, corpus_cache_folder(t->memory, t->job, options->out, &request.folder));
    return corpus_open(t->memory, &request, t->job, &t->corpus);
}

/* With no codebook, the training rows make one. */
static sb_status load_data(trainer *t, const codebook *given)
{
    SB_TRY(open_corpus(t));
    SB_TRY(corpus_complete(t->memory, t->context, given, &t->corpus));
    return sb_context_agree(t->context, feed_init(t->memory, t->context, &t->corpus, &t->feed));
}

static sb_status list_tensors(trainer *t)
{
    const network *n = &t->network;
    SB_TRY(weights_list(t->network_memory, n->tables, n->model, &t->tensors));
    t->weight_count = t->tensors.tensor_count;
    return weights_add_state(t->network_memory, n->tables, n->model, &t->tensors);
}

static sb_status build_network(trainer *t, const char *saved_plan, bool will_be_loaded)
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
    arena_release(t->network_memory);
    SB_TRY_ALL(t->context, outline_corpus(&sample_memory, t->context, &t->corpus, &request));
    SB_TRY(network_init(t->network_memory, t->context, &request, n));
    return sb_context_agree(t->context, list_tensors(t));
}

/* Looks at the weights before the data is read. A file from export says how its model read rows. */
static sb_status check_weights(const trainer *t)
{
    SCOPED_ARENA(scratch);
    tensor_file weights;
    const sb_job *exported = NULL;
    SB_TRY(tensor_file_open(&scratch, t->options.init, &weights));
    const char *text = tensor_file_metadata(&weights, JOB_METADATA);
    if (text && tensor_file_metadata(&weights, STEP_METADATA)) {
        checked_file checked;
        SB_TRY(t->context->rank == 0 ? checked_file_open(&scratch, t->options.init, &checked)
                                     : SB_OK);
        SB_TRY(job_parse(&scratch, t->options.init, span_of(text), NULL, &exported));
        warn_of(t->warner, status_at(job_check_same_inputs(exported, t->options.init, t->job),
                                     "the weights were trained on other inputs"));
    }
    return SB_OK;
}

static sb_status find_vocabularies(const trainer *t, codebook *book)
{
    const char *path = NULL;
    SB_TRY(check_weights(t));
    SB_TRY(vocabularies_beside(t->memory, t->options.init, &path));
    if (!job_needs_codebook(t->job)) {
        return SB_OK;
    }
    if (path_exists(path)) {
        return vocabularies_read(t->memory, t->job, path, book);
    }
    warn_of(
        t->warner,
        REFUSE("there is no %s, so the vocabularies and the dense scaling come from this data, and "
               "may not be those that the weights were trained for",
               path));
    return SB_OK;
}

static sb_status start_afresh(trainer *t)
{
    codebook book = {0};
    bool has_weights = t->options.init != NULL;
    SB_TRY_ALL(t->context, has_weights ? find_vocabularies(t, &book) : vectors_check(t->job));
    SB_TRY(load_data(t, book.vocabularies ? &book : NULL));
    SB_TRY(build_network(t, NULL, has_weights));
    const network *n = &t->network;
    return sb_context_agree(
        t->context, has_weights ? weights_load(n->tables, n->model, t->options.init)
                                : vectors_load(n->tables, t->job, &t->corpus.decoder.codebook, NULL,
                                               t->warner));
}

static sb_status review_warm_start(const trainer *t, const checkpoint *c, warm_start *warm)
{
    SB_TRY(warm_start_find(c, t->job, t->declared, warm));
    SB_TRY(t->options.allow_fresh ? SB_OK : warm_start_require_all(warm));
    for (int64_t i = 0; i < warm->losses.count; i++) {
        warn_of(t->warner, REFUSE("not taken over from %s: %s", t->options.continue_from,
                                  warm->losses.items[i]));
    }
    warn_of(t->warner, status_at(warm_start_check_inputs(warm),
                                 "the weights were trained on other inputs or labels"));
    warn_of(t->warner, report_check_finished(t->options.continue_from));
    return vectors_check(t->job);
}

static sb_status load_warm_start(const trainer *t, const warm_start *warm)
{
    const sb_collection *tables = t->network.tables;
    SB_TRY(inherit_tables(warm, tables));
    SB_TRY(inherit_model(warm, &t->tensors, t->weight_count));
    return vectors_load(tables, t->job, &t->corpus.decoder.codebook, warm, t->warner);
}

static void announce_read(const trainer *t, const checkpoint *c, double start)
{
    sb_checkpoint_note note = {c->folder, c->manifest.bookmark.step,
                               manifest_shard_bytes(&c->manifest), .was_read = true};
    trainer_announce(t, note, start);
}

/* All checkpoints of a run have one codebook, so a second attempt keeps the data. */
static sb_status continue_from(const checkpoint *c, void *user)
{
    trainer *t = user;
    int64_t step = c->manifest.bookmark.step;
    warm_start warm;
    SB_TRY_ALL(t->context, review_warm_start(t, c, &warm));
    if (!t->feed.corpus) {
        codebook book = {0};
        SB_TRY_ALL(t->context, warm_start_codebook(t->memory, &warm, &book));
        SB_TRY(load_data(t, &book));
    }
    warm_start_keep_scales(&warm, t->corpus.tables);
    SB_TRY(build_network(t, NULL, false));
    t->network.tables->steps = t->network.model->steps = step;
    double start = clock_seconds();
    SB_TRY_ALL(t->context, load_warm_start(t, &warm));
    announce_read(t, c, start);
    t->step = t->first.step = t->first.origin = step;
    return SB_OK;
}

static sb_status check_job(const trainer *t, const checkpoint *c, warm_start *warm,
                           bool *keeps_plan)
{
    const char *remedy = "it cannot be resumed with this job; train into another folder";
    if (t->options.record) {
        return REFUSE(
            "a recording holds no optimizer state, so a run that resumes cannot be recorded");
    }
    SB_TRY(status_at(job_check_same_model(c->job, t->job), "%s: %s", t->options.out, remedy));
    *keeps_plan = job_keeps_placement(c->job, t->job) &&
                  c->manifest.rank_count == t->context->size && !t->options.plan &&
                  !t->options.replan;
    return warm_start_find(c, t->job, t->declared, warm);
}

static sb_status check_data(const trainer *t, const bookmark *b)
{
    const dataset *data = &t->corpus.train;
    if (data->row_count != b->data_rows || t->corpus.digest != b->data_digest) {
        return REFUSE("%s: was trained on other data: %" PRId64 " rows, where the job has %" PRId64
                      "%s; to go on with new data, train into another folder with --continue-from",
                      t->options.out, b->data_rows, data->row_count,
                      data->row_count == b->data_rows ? " that differ from them" : "");
    }
    return SB_OK;
}

static sb_status take_weights(const checkpoint *c, void *user)
{
    const trainer *t = user;
    sb_status status = checkpoint_read(c, &t->tensors);
    return sb_context_agree(
        t->context, status ? status : as_damage(keyed_adopt(&t->network.tables->owner, false)));
}

sb_status trainer_load_step(trainer *t, int64_t step)
{
    return checkpoints_use_step(&t->checkpoints, step, take_weights, t);
}

/* The best checkpoint is read once, to be sure that the run can still end with it. */
static sb_status resume_evaluations(trainer *t, const bookmark *b)
{
    eval_history *s = &t->evaluations;
    *s = t->job->train.patience ? b->evaluations : (eval_history){.latest = b->evaluations.latest};
    evaluation_name_labels(t, &s->latest);
    evaluation_name_labels(t, &s->best);
    sb_status fault = SB_OK;
    if (s->latest.samples > 0 && b->eval_digest != dataset_digest(&t->corpus.eval)) {
        fault = status_new(SB_ERROR_DAMAGED, "they were of other eval data");
    } else if (s->best.samples > 0 && s->best.step != b->step) {
        fault = trainer_load_step(t, s->best.step);
    }
    if (sb_status_code(fault) != SB_ERROR_DAMAGED) {
        return fault;
    }
    *s = (eval_history){0};
    warn_of(t->warner,
            status_at(fault, "the earlier evaluations and their best model no longer count"));
    return SB_OK;
}

static sb_status resume_from(const checkpoint *c, void *user)
{
    trainer *t = user;
    const bookmark *b = &c->manifest.bookmark;
    bool keeps_plan = false;
    warm_start all;
    SB_TRY_ALL(t->context, check_job(t, c, &all, &keeps_plan));
    if (!t->feed.corpus) {
        codebook book = {0};
        SB_TRY_ALL(t->context, checkpoint_codebook(c, t->memory, &book));
        SB_TRY(load_data(t, &book));
    }
    SB_TRY(check_data(t, b));
    warm_start_keep_scales(&all, t->corpus.tables);
    sb_status built = build_network(t, keeps_plan ? c->paths[SIDE_PLAN] : NULL, true);
    SB_TRY(keeps_plan ? status_at(built, "under the checkpoint's plan, which --replan drops")
                      : built);

    SB_TRY(resume_evaluations(t, b));
    double start = clock_seconds();
    SB_TRY(take_weights(c, t));
    announce_read(t, c, start);
    warn_of(t->warner,
            status_at(job_check_same_pace(c->job, t->job), "the run goes on with a change"));
    warn_of(t->warner,
            status_at(job_check_same_labels(c->job, t->job), "the run goes on with a change"));
    t->first = *b;
    t->network.tables->steps = t->network.model->steps = b->step;
    return SB_OK;
}

sb_status trainer_start(trainer *t)
{
    if (t->options.resume) {
        SB_TRY(checkpoints_use_newest(&t->checkpoints, resume_from, t, t->warner, &t->step));
    }
    if (t->step == 0) {
        SB_TRY(t->options.continue_from
                   ? checkpoints_use_run(t->context, t->options.continue_from, t->options.latest,
                                         continue_from, t, t->warner)
                   : start_afresh(t));
    }
    t->feed.first_step = t->step;
    t->feed.first = t->first.next;
    t->step_count = feed_step_count(&t->feed, t->first.origin);
    t->network.optimizer.schedule = schedule_over(t->job->optimizer.schedule, t->step_count);
    if (t->step_count < t->step || cursor_epochs_begun(t->first.next) > t->job->train.epochs) {
        return REFUSE("%s: is at step %" PRId64
                      " already, past the job's epochs or max_steps; raise them",
                      t->options.out, t->step);
    }
    if (t->step < t->step_count &&
        schedule_pace(&t->network.optimizer.schedule, t->step + 1) == 0) {
        warn_of(t->warner,
                REFUSE("the rates have decayed to 0 by step %" PRId64
                       ", so nothing more is learnt; set optimizer.decay_to, or raise decay_steps",
                       t->step));
    }
    return sb_context_agree(t->context, t->context->rank == 0
                                            ? checkpoints_set_aside_after(&t->checkpoints, t->step)
                                            : SB_OK);
}

void trainer_announce(const trainer *t, sb_checkpoint_note note, double start)
{
    note.seconds = clock_seconds() - start;
    if (t->options.on_checkpoint && t->context->rank == 0) {
        t->options.on_checkpoint(&note, t->options.user);
    }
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
