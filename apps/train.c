/* shardbag train: trains a job's model, and stops cleanly on a signal. */
#include <signal.h>

#include "command.h"
#include "progress.h"
#include "signals.h"
#include "summary.h"

static void catch_signals(void)
{
    stop_on_signal(SIGUSR1, 0);
    stop_on_signal(SIGTERM, 0);
}

static sb_train_options options_of(const arguments *given)
{
    return (sb_train_options){
        .struct_size = sizeof(sb_train_options),
        .out = given->texts[FLAG_OUT],
        .resume = given->switches[FLAG_RESUME],
        .replan = given->switches[FLAG_REPLAN],
        .allow_fresh = given->switches[FLAG_ALLOW_FRESH],
        .latest = given->switches[FLAG_LATEST],
        .init = given->texts[FLAG_INIT],
        .continue_from = given->texts[FLAG_CONTINUE_FROM],
        .profile = given->texts[FLAG_PROFILE],
        .plan = given->texts[FLAG_PLAN],
        .dedup = given->dedup,
        .no_overlap = given->no_overlap,
        .time_limit_s = given->time_limit_s,
        .should_stop = was_signalled,
        .record = given->texts[FLAG_RECORD],
        .record_steps = given->counts[FLAG_RECORD_STEPS],
        .trace = given->texts[FLAG_TRACE],
        .on_warning = print_warning,
        .on_parsed = print_parsed,
        .on_start = print_start,
        .on_progress = print_progress,
        .on_checkpoint = print_checkpoint,
        .on_evaluation = print_evaluation,
        .on_savings = print_savings,
        .on_key_counts = print_key_counts,
    };
}

static sb_status run(sb_context *context, const arguments *given)
{
    sb_job_options overrides = job_options_of(given);
    sb_train_options options = options_of(given);
    sb_train_result result = {.struct_size = sizeof result};
    sb_job *job = NULL;
    sb_status status = sb_context_agree(context, sb_job_load(given->operands[0], &overrides, &job));
    if (!status) {
        status = sb_train(context, job, &options, &result);
    }
    if (!status && sb_context_rank(context) == 0) {
        print_summary(&result, options.out);
    }
    sb_job_destroy(job);
    return status;
}

const command TRAIN_COMMAND = {
    .name = "train",
    .summary = "train a job's model, and print its metrics",
    .description =
        "Trains the model of a [job file](job-file.md) on its data, evaluates it, and prints\n"
        "[the result](first-model.md#read-the-result). Writes checkpoints, `summary.json`,\n"
        "`metrics.jsonl`, `plan.json` and [`report.html`](report.md) to `DIR`. `SIGUSR1` or "
        "`SIGTERM`\n"
        "[stops it](slurm.md#stopping) with a checkpoint.",
    .example = "mpirun -n 2 shardbag train clicks/job.yaml --out run --set train.epochs=3",
    .syntax.operands = {{"JOB", "a job file"}},
    .syntax.required_flag = FLAG_OUT,
    .syntax.flags = {FLAG_OUT, FLAG_RESUME, FLAG_REPLAN, FLAG_INIT, FLAG_CONTINUE_FROM,
                     FLAG_ALLOW_FRESH, FLAG_LATEST, FLAG_TIME_LIMIT, FLAG_RECORD, FLAG_RECORD_STEPS,
                     FLAG_DEDUP, FLAG_SHARDING, FLAG_PLAN, FLAG_PROFILE, FLAG_SET, FLAG_THREADS,
                     FLAG_OVERLAP, FLAG_TRACE, FLAG_TIMEOUT},
    .catch_signals = catch_signals,
    .run = run,
};
