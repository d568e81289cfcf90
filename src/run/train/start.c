/* Chooses how a run begins, and begins a fresh one. */
#include "run/train/start.h"

#include "run/train/rates.h"
#include "run/train/vectors.h"

static sb_status start_afresh(trainer *t)
{
    SB_TRY(rates_check_any(t->job));
    SB_TRY_ALL(t->context, vectors_check(t->job));
    SB_TRY(trainer_load_data(t, NULL, NULL));
    SB_TRY(trainer_build_network(t, NULL, false));
    trainer_scale_labels(t, NULL);
    trainer_set_position(t, (run_position){0});
    return sb_context_agree(t->context, vectors_load(t->network.tables, t->job,
                                                     &t->corpus.decoder.codebook, NULL, t->warner));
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
    return options->init ? start_from_weights(t) : start_afresh(t);
}

sb_status start_run(trainer *t)
{
    SB_TRY(make_network(t));
    if (t->step_count < t->step || cursor_epochs_begun(t->first.next) > t->job->train.epochs) {
        return REFUSE("%s: is at step %" PRId64
                      " already, past the job's epochs or max_steps; raise them",
                      t->options.out, t->step);
    }
    warn_of(t->warner, rates_check_tail(t));
    bool is_first = t->context->rank == 0;
    return sb_context_agree(
        t->context, is_first ? checkpoints_set_aside_after(&t->checkpoints, t->step) : SB_OK);
}
