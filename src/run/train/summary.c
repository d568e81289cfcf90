/* Writes summary.json. It comes last, so a run that has one has finished. */
#include "run/train/summary.h"

#include "format/version.h"
#include "run/train/report_page.h"
#include "store/run_files.h"

static const char *const ENDING_NAMES[] = {[SB_ENDED_AS_PLANNED] = "as_planned",
                                           [SB_ENDED_AT_TARGET] = "target_auc",
                                           [SB_ENDED_WITHOUT_GAIN] = "patience"};

sb_status summary_require(const char *folder)
{
    SCOPED_ARENA(scratch);
    const char *path = NULL;
    SB_TRY(path_join(&scratch, folder, SUMMARY_FILE, &path));
    path_kind kind = PATH_ABSENT;
    SB_TRY(path_find(path, &kind));
    return kind != PATH_ABSENT ? SB_OK
                               : REFUSE("%s: has not finished, so its model lacks the rest of its "
                                        "data; --resume would finish it",
                                        folder);
}

static json_t *rows_to_json(const sb_row_counts *rows)
{
    return json_pack("{s:I, s:I, s:I, s:I, s:I}", "train_rows", (json_int_t)rows->train,
                     "eval_rows", (json_int_t)rows->eval, "test_rows", (json_int_t)rows->test,
                     "dropped_rows", (json_int_t)rows->dropped, "bad_rows", (json_int_t)rows->bad);
}

static json_t *dedup_stats_to_json(sb_dedup mode, const dedup_stats *saved)
{
    json_t *features = json_array();
    for (int64_t feature = 0; feature < saved->tables->name_count; feature++) {
        sb_savings s = dedup_stats_of(saved, feature);
        features = json_push(features, json_pack("{s:s, s:I, s:I, s:I, s:I}", "name", s.feature,
                                                 "bags", (json_int_t)s.bags, "bags_saved",
                                                 (json_int_t)s.bags_saved, "ids", (json_int_t)s.ids,
                                                 "ids_saved", (json_int_t)s.ids_saved));
    }
    return json_pack("{s:s, s:o}", "mode", DEDUP_NAMES[mode], "features", features);
}

static json_t *key_counts_to_json(const trainer *t)
{
    json_t *list = json_array();
    for (const sb_key_counts *c = t->key_counts; c < t->key_counts + t->keyed_count; c++) {
        list = json_push(
            list, json_pack("{s:s, s:I, s:I, s:I, s:I, s:I, s:I, s:I}", "name", c->table,
                            "capacity", (json_int_t)c->capacity, "rows", (json_int_t)c->rows,
                            "waiting", (json_int_t)c->waiting, "admitted", (json_int_t)c->admitted,
                            "evicted", (json_int_t)c->evicted, "displaced",
                            (json_int_t)c->displaced, "turned_away", (json_int_t)c->turned_away));
    }
    return list;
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

static json_t *warnings_to_json(const trainer *t)
{
    const name_list kinds[] = {t->network.warnings, t->corpus.data_warnings.warnings,
                               t->lasting_warnings};
    json_t *all = json_array();
    for (const name_list *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
        all = json_push_messages(all, kind->items, kind->count);
    }
    return all;
}

static json_t *summary_to_json(const trainer *t, const sb_train_result *result)
{
    const sb_breakdown *b = &result->breakdown;
    json_t *summary = json_pack("{s:i}", "format_version", SUMMARY_VERSION);
    summary = json_put(summary, "steps", json_integer(result->steps));
    summary = json_put(summary, "resumed_from_step", json_integer(result->resumed_from_step));
    summary = json_put(summary, "samples", json_integer(result->samples));
    summary = json_put(summary, "samples_per_s", json_real_or_null(result->samples_per_s));
    summary = json_put(summary, "ranks", json_integer(t->context->size));
    summary = json_put(summary, "threads", json_integer(b->threads));
    summary = json_put(summary, "kernels", json_string(t->context->kernels->name));
    summary = json_put(summary, "precision", json_string(network_precision(&t->network)));
    summary =
        json_put(summary, "eval", detailed_evaluation_to_json(&result->eval, &t->eval_details));
    summary =
        json_put(summary, "test", detailed_evaluation_to_json(&result->test, &t->test_details));
    summary = json_put(summary, "continued_from_step", json_integer(result->continued_from_step));
    summary = json_put(summary, "ended", json_string(ENDING_NAMES[result->ending]));
    summary = json_put(summary, "data", rows_to_json(&result->rows));
    summary = json_put(summary, "split", value_cuts_to_json(&t->corpus.splits.cuts));
    summary = json_put(summary, "warnings", warnings_to_json(t));
    summary = json_put(summary, "step_ms", json_real(b->step_ms));
    summary = json_put(summary, "phases", phases_to_json(b));
    summary = json_put(summary, "bytes", json_integer((json_int_t)b->bytes));
    summary = json_put(summary, "imbalance", json_real(b->imbalance));
    summary = json_put(summary, "dedup", dedup_stats_to_json(t->options.dedup, &t->dedup_stats));
    return json_put(summary, "keyed", key_counts_to_json(t));
}

/* A job that had no step left to take has only evaluated, so the earlier figures of training stay.
 * Takes over the reference to `summary`. */
static json_t *amend_earlier(const char *path, json_t *summary)
{
    static const char *const renewed[] = {
        "resumed_from_step", "eval", "test", "ended", "data", "split", "warnings"};
    json_t *earlier = json_load_file(path, 0, NULL);
    if (!json_equal(json_object_get(earlier, "steps"), json_object_get(summary, "steps"))) {
        json_decref(earlier);
        return summary;
    }
    for (int i = 0; i < COUNT_OF(renewed); i++) {
        earlier = json_put(earlier, renewed[i], json_incref(json_object_get(summary, renewed[i])));
    }
    json_decref(summary);
    return earlier;
}

static void tell_caller(const trainer *t, bool took_steps)
{
    const sb_train_options *options = &t->options;
    if (options->on_savings && took_steps) {
        for (int64_t feature = 0; feature < t->dedup_stats.tables->name_count; feature++) {
            sb_savings s = dedup_stats_of(&t->dedup_stats, feature);
            options->on_savings(&s, options->user);
        }
    }
    for (int64_t i = 0; options->on_key_counts && i < t->keyed_count; i++) {
        options->on_key_counts(&t->key_counts[i], options->user);
    }
}

sb_status summary_write(const trainer *t, sb_train_result *result)
{
    SCOPED_ARENA(scratch);
    bool took_steps = t->step > t->first.step;
    span text;
    tell_caller(t, took_steps);
    SB_TRY(report_sync(&t->report));
    json_t *summary = summary_to_json(t, result);
    summary = took_steps ? summary : amend_earlier(t->folder->files[RUN_SUMMARY], summary);
    SB_TRY(json_own(&scratch, summary));
    result->has_report = report_page_write(t, &result->curve, summary);
    SB_TRY(json_print(&scratch, summary, JSON_INDENT(2) | REPORTED_DIGITS, &text));
    return run_folder_write(t->folder, RUN_SUMMARY, text);
}
