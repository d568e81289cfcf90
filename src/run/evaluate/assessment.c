/* Completes an assessment, describes it in JSON, and hands out its parts. */
#include "run/evaluate/assessment.h"

#include "base/handle.h"
#include "base/numbers.h"
#include "format/version.h"
#include "job/metrics.h"
#include "store/checkpoint/eval_history.h"

static sb_status copy_names(sb_assessment *a)
{
    sb_metrics *labels = a->metrics.labels;
    for (int64_t i = 0; i < a->metrics.label_count; i++) {
        SB_TRY(arena_print(&a->memory, &labels[i].label, "%s", labels[i].label));
    }
    for (int64_t n = 0; n < a->importance_count; n++) {
        sb_importance *importance = &a->importances[n];
        SB_TRY(arena_print(&a->memory, &importance->column, "%s", importance->column));
        for (int64_t i = 0; i < a->metrics.label_count; i++) {
            importance->changes[i].label = labels[i].label;
        }
    }
    return SB_OK;
}

/* An amount has no log loss. */
static double harm_of(const sb_importance *importance)
{
    const sb_metrics *change = &importance->changes[0];
    return isnan(change->logloss) ? change->rmse : change->logloss;
}

static int compare_importances(const void *first, const void *second)
{
    const sb_importance *a = first;
    const sb_importance *b = second;
    int by_loss = compare_doubles(&(double){harm_of(b)}, &(double){harm_of(a)});
    return by_loss ? by_loss : strcmp(a->column, b->column);
}

static json_t *put_changes(json_t *object, const sb_evaluation *e, int64_t label,
                           const void *importance)
{
    const sb_metrics *changes = &((const sb_importance *)importance)->changes[label];
    return json_put(object, "change", metrics_put_values(json_object(), e, label, changes));
}

static json_t *importances_to_json(const sb_assessment *a)
{
    json_t *list = a->importance_count > 0 ? json_array() : json_null();
    for (int64_t n = 0; n < a->importance_count; n++) {
        const sb_importance *importance = &a->importances[n];
        list = json_push(list, labels_put(json_pack("{s:s}", "column", importance->column),
                                          &a->metrics, put_changes, importance));
    }
    return list;
}

static json_t *assessment_to_json(const sb_assessment *a, name_list warnings)
{
    json_t *told = json_push_messages(json_array(), warnings.items, warnings.count);
    json_t *all = detailed_evaluation_to_json(&a->metrics, &a->details);
    all = json_put(all, "dropped_rows", json_integer(a->rows.dropped));
    all = json_put(all, "bad_rows", json_integer(a->rows.bad));
    all = json_put(all, "importance", importances_to_json(a));
    all = json_put(all, "warnings", told);
    return json_put(all, VERSION_KEY, json_integer(ASSESSMENT_VERSION));
}

sb_status assessment_finish(sb_assessment *a, name_list warnings)
{
    SCOPED_ARENA(scratch);
    span text;
    SB_TRY(copy_names(a));
    if (a->importance_count > 0) {
        qsort(a->importances, (size_t)a->importance_count, sizeof *a->importances,
              compare_importances);
    }
    json_t *all = assessment_to_json(a, warnings);
    SB_TRY(json_own(&scratch, all));
    SB_TRY(json_print(&scratch, all, JSON_INDENT(2) | REPORTED_DIGITS, &text));
    return span_copy(&a->memory, text, &a->json);
}

const sb_evaluation *sb_assessment_metrics(const sb_assessment *assessment)
{
    return &assessment->metrics;
}

const sb_label_stats *sb_assessment_labels(const sb_assessment *assessment)
{
    return assessment->details.stats;
}

const sb_row_counts *sb_assessment_rows(const sb_assessment *assessment)
{
    return &assessment->rows;
}

const sb_importance *sb_assessment_importance(const sb_assessment *assessment, int64_t index)
{
    return range_holds((range){0, assessment->importance_count}, index)
               ? &assessment->importances[index]
               : NULL;
}

const char *sb_assessment_json(const sb_assessment *assessment)
{
    return assessment->json;
}

void sb_assessment_destroy(sb_assessment *assessment)
{
    handle_free(assessment);
}
