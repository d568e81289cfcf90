/* Takes a run up again from one of its own checkpoints. */
#include "job/change.h"
#include "train/evaluation.h"
#include "train/start.h"
#include "train/warm_start.h"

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

sb_status start_by_resuming(const checkpoint *c, void *user)
{
    trainer *t = user;
    const bookmark *b = &c->manifest.bookmark;
    bool keeps_plan = false;
    warm_start warm;
    SB_TRY_ALL(t->context, check_job(t, c, &warm, &keeps_plan));
    if (!t->feed.corpus) {
        codebook book = {0};
        SB_TRY_ALL(t->context, checkpoint_codebook(c, t->memory, &book));
        SB_TRY(trainer_load_data(t, &book));
    }
    SB_TRY(check_data(t, b));
    warm_start_keep_scales(&warm, t->corpus.tables);
    sb_status built = trainer_build_network(t, keeps_plan ? c->paths[SIDE_PLAN] : NULL, true);
    SB_TRY(keeps_plan ? status_at(built, "under the checkpoint's plan, which --replan drops")
                      : built);

    SB_TRY(resume_evaluations(t, b));
    double start = clock_seconds();
    SB_TRY(trainer_load(t, c));
    trainer_announce_read(t, c, start);
    warn_of(t->warner,
            status_at(job_check_same_rates(c->job, t->job), "the run goes on with a change"));
    warn_of(t->warner,
            status_at(job_check_same_labels(c->job, t->job), "the run goes on with a change"));
    t->first = *b;
    t->network.tables->steps = t->network.model->steps = b->step;
    return SB_OK;
}
