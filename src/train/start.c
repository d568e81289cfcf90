/* Chooses how a run begins, begins a fresh one, and settles how far it will go. */
#include "train/start.h"

#include "job/change.h"
#include "job/optimizer.h"
#include "store/checksum.h"
#include "store/export_files.h"
#include "store/metadata.h"
#include "store/vocabularies.h"
#include "store/weights.h"
#include "train/vectors.h"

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
        if (t->context->rank == 0) {
            SB_TRY(checked_file_open(&scratch, t->options.init, &checked));
        }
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
    path_kind kind = PATH_ABSENT;
    SB_TRY(path_find(path, &kind));
    if (kind != PATH_ABSENT) {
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
    SB_TRY(trainer_load_data(t, book.vocabularies ? &book : NULL));
    SB_TRY(trainer_build_network(t, NULL, has_weights));
    const network *n = &t->network;
    sb_status loaded =
        has_weights ? weights_load(n->tables, n->model, t->options.init)
                    : vectors_load(n->tables, t->job, &t->corpus.decoder.codebook, NULL, t->warner);
    return sb_context_agree(t->context, loaded);
}

static sb_status make_network(trainer *t)
{
    const sb_train_options *options = &t->options;
    if (options->resume) {
        SB_TRY(checkpoints_use_newest(&t->checkpoints, start_by_resuming, t, t->warner, &t->step));
    }
    if (t->step > 0) {
        return SB_OK;
    }
    if (options->continue_from) {
        return checkpoints_use_run(t->context, options->continue_from, options->latest,
                                   start_by_continuing, t, t->warner);
    }
    return start_afresh(t);
}

static sb_status count_steps(trainer *t)
{
    schedule *rates = &t->network.optimizer.schedule;
    t->feed.first_step = t->step;
    t->feed.first = t->first.next;
    t->step_count = feed_step_count(&t->feed, t->first.origin);
    *rates = schedule_over(t->job->optimizer.schedule, t->step_count);
    if (t->step_count < t->step || cursor_epochs_begun(t->first.next) > t->job->train.epochs) {
        return REFUSE("%s: is at step %" PRId64
                      " already, past the job's epochs or max_steps; raise them",
                      t->options.out, t->step);
    }
    if (t->step < t->step_count && schedule_lr_scale(rates, t->step + 1) == 0) {
        warn_of(t->warner,
                REFUSE("the rates have decayed to 0 by step %" PRId64
                       ", so nothing more is learnt; set optimizer.decay_to, or raise decay_steps",
                       t->step));
    }
    return SB_OK;
}

sb_status start_run(trainer *t)
{
    SB_TRY(make_network(t));
    SB_TRY(count_steps(t));
    bool is_first = t->context->rank == 0;
    return sb_context_agree(
        t->context, is_first ? checkpoints_set_aside_after(&t->checkpoints, t->step) : SB_OK);
}
