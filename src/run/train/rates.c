/* Checks a run's learning rates. A rate is the optimizer's times the schedule's scale, which never
 * rises after a decay. */
#include "run/train/rates.h"

#include "job/optimizer.h"

sb_status rates_check_any(const sb_job *job)
{
    bool learns = job->optimizer.dense.lr > 0;
    for (const table_config *t = job->tables.items; t < job->tables.items + job->tables.count;
         t++) {
        const sb_optimizer *own = table_optimizer(&t->table, &job->optimizer.sparse);
        learns |= !t->table.frozen && own->lr > 0;
    }
    return learns
               ? SB_OK
               : REFUSE("%s: every learning rate is 0, so nothing would be learnt; raise one, or "
                        "use predict to apply a model as it is",
                        job->path);
}

/* How many of the steps to come have a scale of 0. */
static int64_t idle_steps(const trainer *t)
{
    const schedule *s = &t->network.optimizer.schedule;
    int64_t decayed = t->first.schedule_origin + s->warmup_steps + s->decay_steps;
    return s->decay == DECAY_NONE || s->decay_to > 0
               ? 0
               : max64(t->step_count - max64(decayed, t->step), 0);
}

/* A limit of 0 stands for no limit. */
static bool is_raised(double now, double before)
{
    return before > 0 && (now == 0 || now > before);
}

static bool is_longer(const train_config *now, const train_config *before)
{
    return now->epochs > before->epochs || now->max_steps > before->max_steps ||
           is_raised((double)now->patience, (double)before->patience) ||
           is_raised(now->target_auc, before->target_auc);
}

sb_status rates_check_extension(const trainer *t, const sb_job *saved)
{
    if (!is_longer(&t->job->train, &saved->train) || t->step >= t->step_count) {
        return SB_OK;
    }
    SB_TRY(t->options.init ? SB_OK : rates_check_any(t->job));
    return idle_steps(t) < t->step_count - t->step
               ? SB_OK
               : REFUSE("%s: its rates have decayed to 0, so more steps would learn nothing; set "
                        "optimizer.decay_to, raise decay_steps, or start a new schedule in another "
                        "folder with --continue-from",
                        t->options.out);
}

sb_status rates_check_tail(const trainer *t)
{
    return idle_steps(t) == 0
               ? SB_OK
               : REFUSE("the rates have decayed to 0 by step %" PRId64 " of %" PRId64
                        ", so nothing more is learnt; set optimizer.decay_to, or raise decay_steps",
                        t->step_count - idle_steps(t), t->step_count);
}
