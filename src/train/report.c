/* plan.json, metrics.jsonl, summary.json and the progress callback. */
#include "train/report.h"

#include "core/clock.h"

enum { METRICS_STEPS = 100, PROGRESS_SECONDS = 2, FLOAT_DIGITS = JSON_REAL_PRECISION(9) };

enum { MAX_METRICS_BYTES = INT32_MAX };

static const char *const ENDING_NAMES[] = {[SB_ENDED_AS_PLANNED] = "as_planned",
                                           [SB_ENDED_AT_TARGET] = "target_auc",
                                           [SB_ENDED_WITHOUT_GAIN] = "patience"};

#define PLAN_FILE "plan.json"
#define METRICS_FILE "metrics.jsonl"
#define SUMMARY_FILE "summary.json"

sb_status report_is_in(const char *folder, bool *is_there)
{
    SCOPED_ARENA(scratch);
    const char *paths[] = {PLAN_FILE, METRICS_FILE, SUMMARY_FILE};
    for (int i = 0; i < COUNT_OF(paths); i++) {
        SB_TRY(path_join(&scratch, folder, paths[i], &paths[i]));
        *is_there |= path_exists(paths[i]);
    }
    return SB_OK;
}

sb_status report_check_finished(const char *folder)
{
    SCOPED_ARENA(scratch);
    const char *path = NULL;
    SB_TRY(path_join(&scratch, folder, SUMMARY_FILE, &path));
    return path_exists(path) ? SB_OK
                             : REFUSE("%s: has not finished, so its model lacks the rest of its "
                                      "data; --resume would finish it",
                                      folder);
}

static sb_status write_file(const report *r, const char *name, span text)
{
    SCOPED_ARENA(scratch);
    const char *path = NULL;
    SB_TRY(path_join(&scratch, r->options->out, name, &path));
    return file_replace(path, &text, 1);
}

/* Takes over the reference to `document`. */
static sb_status write_json(const report *r, const char *name, json_t *document)
{
    SCOPED_ARENA(scratch);
    span text;
    SB_TRY(json_own(&scratch, document));
    SB_TRY(json_print(&scratch, document, JSON_INDENT(2) | FLOAT_DIGITS, &text));
    return write_file(r, name, text);
}

/* A line that was cut short counts as one of a step that is to come. */
static int64_t step_of_line(const char *line, const char *end)
{
    json_t *parsed = end ? json_loadb(line, (size_t)(end - line), 0, NULL) : NULL;
    int64_t step = parsed ? json_integer_value(json_object_get(parsed, "step")) : INT64_MAX;
    json_decref(parsed);
    return step;
}

static sb_status open_metrics(arena *memory, report *r)
{
    SCOPED_ARENA(scratch);
    const char *path = NULL;
    span text;
    SB_TRY(path_join(&scratch, r->options->out, METRICS_FILE, &path));
    SB_TRY(file_open(memory, path, FILE_KEEP, &r->metrics));
    SB_TRY(file_load(&scratch, path, "a run's metrics", MAX_METRICS_BYTES, &text));
    const char *line = text.data;
    while (step_of_line(line, strchr(line, '\n')) <= r->first_step) {
        line = strchr(line, '\n') + 1;
    }
    return file_truncate(r->metrics, line - text.data);
}

sb_status report_start(arena *memory, report *r, const plan *p, const bookmark *first)
{
    SCOPED_ARENA(scratch);
    const char *path = NULL;
    span text;
    r->first_step = first->step;
    r->samples = first->samples;
    SB_TRY(path_join(&scratch, r->options->out, SUMMARY_FILE, &path));
    SB_TRY(r->first_step < r->step_count ? file_remove(path) : SB_OK);
    SB_TRY(plan_to_json(&scratch, p, &text));
    SB_TRY(write_file(r, PLAN_FILE, text));
    SB_TRY(open_metrics(memory, r));
    r->start = r->since_progress.start = clock_seconds();
    r->since_metrics = (window){r->start, first->unreported_samples, first->unreported_loss,
                                first->unreported_samples};
    return SB_OK;
}

/* Describes the window's steps, and starts the next window. */
static sb_progress close_window(const report *r, window *w, int64_t step, cursor next, double now)
{
    sb_progress progress = {
        .step = step,
        .step_count = r->step_count,
        .epoch = cursor_epochs_begun(next),
        .epoch_count = r->epoch_count,
        .loss = w->loss_sum / (double)w->samples,
        .samples_per_s = (double)(w->samples - w->earlier_samples) / (now - w->start),
        .seconds_left =
            (now - r->start) / (double)(step - r->first_step) * (double)(r->step_count - step),
    };
    *w = (window){.start = now};
    return progress;
}

/* An evaluation goes into the line of its step. */
static sb_status append_metrics(report *r, sb_progress p, const sb_evaluation *eval)
{
    SCOPED_ARENA(scratch);
    json_t *line = json_pack("{s:i, s:I, s:I, s:I, s:f, s:o}", "format_version", FORMAT_VERSION,
                             "step", (json_int_t)p.step, "epoch", (json_int_t)p.epoch, "samples",
                             (json_int_t)r->samples, "loss", p.loss, "samples_per_s",
                             json_real_or_null(p.samples_per_s));
    line = eval ? json_put(line, "eval", evaluation_to_json(eval)) : line;
    span text;
    SB_TRY(json_own(&scratch, line));
    SB_TRY(json_print(&scratch, line, FLOAT_DIGITS, &text));
    return file_append(r->metrics, text.data, text.length);
}

static void add_step(window *w, int64_t sample_count, double loss)
{
    w->samples += sample_count;
    w->loss_sum += loss * (double)sample_count;
}

sb_status report_step(report *r, int64_t step, cursor next, int64_t sample_count, double loss,
                      bool will_evaluate)
{
    r->samples += sample_count;
    add_step(&r->since_metrics, sample_count, loss);
    add_step(&r->since_progress, sample_count, loss);
    double now = clock_seconds();
    bool is_last = step == r->step_count;
    if (r->options->on_progress && (is_last || now - r->since_progress.start >= PROGRESS_SECONDS)) {
        sb_progress progress = close_window(r, &r->since_progress, step, next, now);
        r->options->on_progress(&progress, r->options->user);
    }
    if (will_evaluate) {
        r->awaiting_evaluation = close_window(r, &r->since_metrics, step, next, now);
    } else if (is_last || step % METRICS_STEPS == 0 || next.position == 0) {
        return append_metrics(r, close_window(r, &r->since_metrics, step, next, now), NULL);
    }
    return SB_OK;
}

sb_status report_evaluation(report *r, const sb_evaluation *e)
{
    if (r->options->on_evaluation) {
        r->options->on_evaluation(e, r->options->user);
    }
    r->since_metrics.start = clock_seconds();
    return append_metrics(r, r->awaiting_evaluation, e);
}

static json_t *rows_to_json(const sb_row_counts *rows)
{
    return json_pack("{s:I, s:I, s:I, s:I, s:I}", "train_rows", (json_int_t)rows->train,
                     "eval_rows", (json_int_t)rows->eval, "test_rows", (json_int_t)rows->test,
                     "dropped_rows", (json_int_t)rows->dropped, "bad_rows", (json_int_t)rows->bad);
}

static json_t *savings_to_json(const report *r, const savings *saved)
{
    json_t *features = json_array();
    for (int64_t key = 0; key < saved->tables->key_count; key++) {
        sb_savings s = savings_of(saved, key);
        features = json_push(features, json_pack("{s:s, s:I, s:I, s:I, s:I}", "name", s.feature,
                                                 "bags", (json_int_t)s.bags, "bags_saved",
                                                 (json_int_t)s.bags_saved, "ids", (json_int_t)s.ids,
                                                 "ids_saved", (json_int_t)s.ids_saved));
    }
    return json_pack("{s:s, s:o}", "mode", DEDUP_NAMES[r->options->dedup], "features", features);
}

static json_t *phases_to_json(const sb_breakdown *b)
{
    json_t *phases = json_object();
    for (const sb_phase *p = b->phases; p < b->phases + b->phase_count; p++) {
        phases = json_put(phases, p->name,
                          json_pack("{s:f, s:f, s:I}", "ms", p->ms, "slowest_ms", p->slowest_ms,
                                    "bytes", (json_int_t)p->bytes));
    }
    return phases;
}

/* A job that had no step left to take has only evaluated, so the figures of training stay. */
static sb_status amend_summary(const report *r, json_t *summary)
{
    SCOPED_ARENA(scratch);
    const char *path = NULL;
    SB_TRY(json_own(&scratch, summary));
    SB_TRY(path_join(&scratch, r->options->out, SUMMARY_FILE, &path));
    json_t *earlier = json_load_file(path, 0, NULL);
    if (!json_equal(json_object_get(earlier, "steps"), json_object_get(summary, "steps"))) {
        json_decref(earlier);
        return write_json(r, SUMMARY_FILE, json_incref(summary));
    }
    static const char *const renewed[] = {"resumed_from_step", "eval", "test", "ended", "data"};
    for (int i = 0; i < COUNT_OF(renewed); i++) {
        earlier = json_put(earlier, renewed[i], json_incref(json_object_get(summary, renewed[i])));
    }
    return write_json(r, SUMMARY_FILE, earlier);
}

sb_status report_finish(const report *r, const sb_context *context, const savings *saved,
                        const occupancy *keyed, const sb_train_result *result)
{
    for (int64_t key = 0;
         r->options->on_savings && result->steps > r->first_step && key < saved->tables->key_count;
         key++) {
        sb_savings s = savings_of(saved, key);
        r->options->on_savings(&s, r->options->user);
    }
    for (int64_t i = 0; r->options->on_key_counts && i < keyed->count; i++) {
        r->options->on_key_counts(&keyed->counts[i], r->options->user);
    }
    SB_TRY(file_sync(r->metrics));
    const sb_breakdown *b = &result->breakdown;
    json_t *summary =
        json_pack("{s:i, s:I, s:I, s:I, s:o, s:i, s:I, s:s, s:o}", "format_version", FORMAT_VERSION,
                  "steps", (json_int_t)result->steps, "resumed_from_step",
                  (json_int_t)result->resumed_from_step, "samples", (json_int_t)result->samples,
                  "samples_per_s", json_real_or_null(result->samples_per_s), "ranks", context->size,
                  "threads", (json_int_t)b->threads, "kernels", context->kernels->name, "eval",
                  evaluation_to_json(&result->eval));
    summary = json_put(summary, "test", evaluation_to_json(&result->test));
    summary = json_put(summary, "continued_from_step", json_integer(result->continued_from_step));
    summary = json_put(summary, "ended", json_string(ENDING_NAMES[result->ending]));
    summary = json_put(summary, "data", rows_to_json(&result->rows));
    summary = json_put(summary, "step_ms", json_real(b->step_ms));
    summary = json_put(summary, "phases", phases_to_json(b));
    summary = json_put(summary, "bytes", json_integer((json_int_t)b->bytes));
    summary = json_put(summary, "imbalance", json_real(b->imbalance));
    summary = json_put(summary, "dedup", savings_to_json(r, saved));
    summary = json_put(summary, "keyed", occupancy_to_json(keyed));
    return result->steps > r->first_step ? write_json(r, SUMMARY_FILE, summary)
                                         : amend_summary(r, summary);
}
