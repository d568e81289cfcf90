/* shardbag train */
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>

#include "command.h"

static volatile sig_atomic_t is_signalled;

static void note_signal(int number)
{
    (void)number;
    is_signalled = 1;
}

static void catch_signals(void)
{
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

static bool should_stop(void *user)
{
    (void)user;
    return is_signalled;
}

static void print_checkpoint(const sb_checkpoint_note *note, void *user)
{
    (void)user;
    fprintf(stderr, "%s %s: %.1f MB in %.2f s\n", note->was_read ? "resumed from" : "wrote",
            note->folder, (double)note->bytes / 1e6, note->seconds);
}

/* Whole lines, since under mpirun and Slurm standard error is a pipe or a log. */
static void print_progress(const sb_progress *p, void *user)
{
    (void)user;
    int64_t left = (int64_t)ceil(p->seconds_left);
    fprintf(stderr,
            "epoch %" PRId64 "/%" PRId64 "  step %" PRId64 "/%" PRId64
            "  loss %.4f  %.0f samples/s  "
            "%" PRId64 ":%02" PRId64 ":%02" PRId64 " left\n",
            p->epoch, p->epoch_count, p->step, p->step_count, p->loss, p->samples_per_s,
            left / 3600, left / 60 % 60, left % 60);
}

static void print_savings(const sb_savings *s, void *user)
{
    (void)user;
    printf("dedup saved %5.1f%% of %" PRId64 " ids in %s\n",
           s->ids ? 100 * (double)s->ids_saved / (double)s->ids : 0, s->ids, s->feature);
}

static void print_breakdown(const sb_breakdown *b)
{
    printf("%-12s %10s %6s %13s %12s\n", "phase", "ms a step", "share", "slowest rank",
           "bytes sent");
    for (const sb_phase *p = b->phases; p < b->phases + b->phase_count; p++) {
        printf("%-12s %10.3f %5.1f%% %13.3f %12.0f\n", p->name, p->ms, 100 * p->ms / b->step_ms,
               p->slowest_ms, p->bytes);
    }
    printf("imbalance %.2f: the busiest rank's work over the mean, with %" PRId64
           " thread%s in each\n",
           b->imbalance, b->threads, b->threads == 1 ? "" : "s");
}

static void print_key_counts(const sb_key_counts *c, void *user)
{
    (void)user;
    printf("table %s has %" PRId64 " of %" PRId64 " rows in use, and %" PRId64
           " ids waiting; %" PRId64 " admitted, %" PRId64 " evicted, %" PRId64
           " displaced, %" PRId64 " turned away\n",
           c->table, c->rows, c->capacity, c->waiting, c->admitted, c->evicted, c->displaced,
           c->turned_away);
}

static void print_title(FILE *to, const char *data, const sb_evaluation *e, const sb_metrics *m)
{
    fprintf(to, "%s%s%s", data, e->label_count > 1 ? " of " : "",
            e->label_count > 1 ? m->label : "");
}

static void print_evaluation(const sb_evaluation *e, void *user)
{
    (void)user;
    for (const sb_metrics *m = e->labels; m < e->labels + e->label_count; m++) {
        print_title(stderr, "eval", e, m);
        fprintf(stderr, " at step %" PRId64 ": AUC %.4f, log loss %.4f\n", e->step, m->auc,
                m->logloss);
    }
}

static void print_metrics(const char *data, const sb_evaluation *e)
{
    for (const sb_metrics *m = e->labels; m < e->labels + e->label_count; m++) {
        print_title(stdout, data, e, m);
        if (isnan(m->auc)) {
            printf(": log loss %.4f on %" PRId64 " samples; no AUC, as all have the same label\n",
                   m->logloss, e->samples);
            continue;
        }
        printf(": normalised entropy %.4f, calibration %.4f, error rate %.4f\n",
               m->normalized_entropy, m->calibration, m->error_rate);
        print_title(stdout, data, e, m);
        printf(": AUC %.4f, log loss %.4f on %" PRId64 " samples\n", m->auc, m->logloss,
               e->samples);
    }
}

static void print_result(const sb_train_result *result)
{
    int64_t first_step =
        result->resumed_from_step ? result->resumed_from_step : result->continued_from_step;
    if (result->steps > first_step) {
        print_breakdown(&result->breakdown);
        print_loss_curve(&result->curve, first_step + 1, result->steps);
        print_row_counts(&result->rows);
        printf("trained on %" PRId64 " samples in %" PRId64 " steps, at %.0f samples/s\n",
               result->samples, result->steps - result->continued_from_step, result->samples_per_s);
    } else {
        printf("the run has had all its %" PRId64 " steps\n", result->steps);
    }
    if (result->ending != SB_ENDED_AS_PLANNED) {
        printf("ended as %s\n", result->ending == SB_ENDED_AT_TARGET
                                    ? "the AUC reached train.target_auc"
                                    : "train.patience evaluations brought no gain");
    }
    if (result->eval.samples > 0 && result->eval.step != result->steps) {
        printf("the best model is that of step %" PRId64 ", which predict and export take\n",
               result->eval.step);
    }
    if (result->eval.samples == 0) {
        printf("not evaluated: the job has no data.eval or data.eval_fraction\n");
    }
    print_metrics("eval", &result->eval);
    print_metrics("test", &result->test);
}

static sb_status run(sb_context *context, const arguments *given)
{
    sb_job_options overrides = job_options_of(given);
    sb_train_options options = {.struct_size = sizeof options,
                                .out = given->texts[FLAG_OUT],
                                .on_progress = print_progress,
                                .on_warning = print_warning,
                                .on_savings = print_savings,
                                .profile = given->texts[FLAG_PROFILE],
                                .plan = given->texts[FLAG_PLAN],
                                .trace = given->texts[FLAG_TRACE],
                                .no_overlap = given->no_overlap,
                                .resume = given->switches[FLAG_RESUME],
                                .replan = given->switches[FLAG_REPLAN],
                                .init = given->texts[FLAG_INIT],
                                .time_limit_s =
                                    given->time_limit_s + (double)given->counts[FLAG_TIME_LIMIT],
                                .should_stop = should_stop,
                                .on_checkpoint = print_checkpoint,
                                .on_parsed = print_parsed,
                                .on_evaluation = print_evaluation,
                                .on_key_counts = print_key_counts,
                                .continue_from = given->texts[FLAG_CONTINUE_FROM],
                                .allow_fresh = given->switches[FLAG_ALLOW_FRESH],
                                .latest = given->switches[FLAG_LATEST],
                                .dedup = given->dedup,
                                .record = given->texts[FLAG_RECORD],
                                .record_steps = given->counts[FLAG_RECORD_STEPS]};
    sb_train_result result = {.struct_size = sizeof result};
    sb_job *job = NULL;
    sb_status status = sb_context_agree(context, sb_job_load(given->operands[0], &overrides, &job));
    if (!status) {
        status = sb_train(context, job, &options, &result);
    }
    if (!status && sb_context_rank(context) == 0) {
        print_result(&result);
    }
    sb_job_destroy(job);
    return status;
}

const command TRAIN_COMMAND = {
    .name = "train",
    .usage = "JOB --out DIR [OPTIONS]",
    .summary = "train a job's model, and print its AUC and log loss",
    .details =
        "Trains the model of a job file on its data, alone or under mpirun or srun, and\n"
        "evaluates it. Writes checkpoints, summary.json, metrics.jsonl and plan.json to DIR.\n"
        "On SIGUSR1 or SIGTERM it ends its step, writes a checkpoint and exits with 75.",
    .example = "mpirun -n 2 shardbag train clicks/job.yaml --out run --set train.epochs=3",
    .operands = {"a job file"},
    .needed_flag = FLAG_OUT,
    .flags = {FLAG_OUT, FLAG_RESUME, FLAG_REPLAN, FLAG_INIT, FLAG_CONTINUE_FROM, FLAG_ALLOW_FRESH,
              FLAG_LATEST, FLAG_TIME_LIMIT, FLAG_RECORD, FLAG_RECORD_STEPS, FLAG_DEDUP,
              FLAG_SHARDING, FLAG_PLAN, FLAG_PROFILE, FLAG_SET, FLAG_THREADS, FLAG_OVERLAP,
              FLAG_TRACE, FLAG_TIMEOUT},
    .prepare = catch_signals,
    .run = run,
};
