/* Writes plan.json and metrics.jsonl, and calls the progress callback. */
#include "run/train/report.h"

#include "base/clock.h"
#include "base/draft.h"
#include "format/version.h"
#include "plan/report/report.h"
#include "store/run_files.h"

enum { PROGRESS_SECONDS = 2, MAX_METRICS_BYTES = INT32_MAX };

static sb_status write_plan(const report *r, const plan *p)
{
    SCOPED_ARENA(scratch);
    const char *path = r->folder->files[RUN_PLAN];
    span text;
    SB_TRY(plan_to_json(&scratch, p, &text));
    bool is_input = r->options->plan && paths_are_one(r->options->plan, path);
    return is_input ? SB_OK : file_replace(path, &text, 1);
}

/* Gives INT64_MAX for a line that a kill has cut short, so that it is dropped. */
static int64_t step_of_line(const char *line, const char *end)
{
    json_t *parsed = end ? json_loadb(line, (size_t)(end - line), 0, NULL) : NULL;
    int64_t step = parsed ? json_integer_value(json_object_get(parsed, "step")) : INT64_MAX;
    json_decref(parsed);
    return step;
}

static sb_status open_metrics(arena *memory, int64_t last_step, report *r)
{
    SCOPED_ARENA(scratch);
    const char *path = r->folder->files[RUN_METRICS];
    span text;
    SB_TRY(file_open(memory, path, FILE_KEEP, &r->metrics));
    SB_TRY(file_load(&scratch, path, "a run's metrics", MAX_METRICS_BYTES, &text));
    const char *line = text.data;
    while (step_of_line(line, strchr(line, '\n')) <= last_step) {
        line = strchr(line, '\n') + 1;
    }
    return file_truncate(r->metrics, line - text.data);
}

sb_status report_start(arena *memory, report *r, const plan *p, const run_position *first)
{
    SB_TRY(run_folder_check_owner(r->folder));
    r->first_step = first->step;
    r->samples = first->samples;
    if (r->first_step < r->step_count) {
        SB_TRY(file_remove(r->folder->files[RUN_SUMMARY]));
    }
    SB_TRY(write_plan(r, p));
    SB_TRY(open_metrics(memory, first->step - first->awaits_evaluation, r));
    r->start = r->since_progress.start = clock_seconds();
    r->since_metrics = (period){.start = r->start,
                                .samples = first->unreported_samples,
                                .loss_sum = first->unreported_loss,
                                .earlier_samples = first->unreported_samples};
    r->awaiting_evaluation =
        (sb_progress){.step = first->step,
                      .epoch = cursor_epochs_begun(first->next),
                      .loss = first->unreported_loss / (double)max64(first->unreported_samples, 1),
                      .samples_per_s = NAN};
    return SB_OK;
}

/* Describes the period's steps, and starts the next period. */
static sb_progress close_period(const report *r, period *since, int64_t step, cursor next,
                                double now)
{
    sb_progress progress = {
        .step = step,
        .step_count = r->step_count,
        .epoch = cursor_epochs_begun(next),
        .epoch_count = r->epoch_count,
        .loss = since->loss_sum / (double)since->samples,
        .samples_per_s = (double)(since->samples - since->earlier_samples) / (now - since->start),
        .seconds_left =
            (now - r->start) / (double)(step - r->first_step) * (double)(r->step_count - step),
    };
    *since = (period){.start = now};
    return progress;
}

/* An evaluation goes into the line of its step. */
static sb_status append_metrics(report *r, sb_progress p, const sb_evaluation *eval)
{
    SCOPED_ARENA(scratch);
    json_t *line = json_pack("{s:i, s:I, s:I, s:I, s:f, s:o}", "format_version", METRICS_VERSION,
                             "step", (json_int_t)p.step, "epoch", (json_int_t)p.epoch, "samples",
                             (json_int_t)r->samples, "loss", p.loss, "samples_per_s",
                             json_real_or_null(p.samples_per_s));
    line = eval ? json_put(line, "eval", evaluation_to_json(eval)) : line;
    span text;
    SB_TRY(json_own(&scratch, line));
    SB_TRY(json_print(&scratch, line, REPORTED_DIGITS, &text));
    SB_TRY(run_folder_check_owner(r->folder));
    return file_append(r->metrics, text.data, text.length);
}

static void add_step(period *since, int64_t sample_count, double loss)
{
    since->samples += sample_count;
    since->loss_sum += loss * (double)sample_count;
}

void report_progress(report *r, int64_t step, cursor next)
{
    if (r->options->on_progress && r->since_progress.samples > 0) {
        sb_progress progress = close_period(r, &r->since_progress, step, next, clock_seconds());
        r->options->on_progress(&progress, r->options->user);
    }
}

sb_status report_step(report *r, int64_t step, cursor next, int64_t sample_count, double loss,
                      bool will_evaluate)
{
    r->samples += sample_count;
    add_step(&r->since_metrics, sample_count, loss);
    add_step(&r->since_progress, sample_count, loss);
    double now = clock_seconds();
    bool is_last = step == r->step_count;
    double pause =
        r->options->progress_every_s > 0 ? r->options->progress_every_s : PROGRESS_SECONDS;
    if (is_last || now - r->since_progress.start >= pause) {
        report_progress(r, step, next);
    }
    if (will_evaluate) {
        period so_far = r->since_metrics; /* it stays open, in case of a stop in the evaluation */
        r->awaiting_evaluation = close_period(r, &so_far, step, next, now);
    } else if (is_last || step % METRICS_STEPS == 0 || next.position == 0) {
        return append_metrics(r, close_period(r, &r->since_metrics, step, next, now), NULL);
    }
    return SB_OK;
}

sb_status report_evaluation(report *r, const sb_evaluation *e)
{
    if (r->options->on_evaluation) {
        r->options->on_evaluation(e, r->options->user);
    }
    r->since_metrics = (period){.start = clock_seconds()};
    return append_metrics(r, r->awaiting_evaluation, e);
}

sb_status report_sync(const report *r)
{
    SB_TRY(run_folder_check_owner(r->folder));
    return file_sync(r->metrics);
}
