/* Converts evaluations to and from JSON. The first label's metrics are keys beside "step". With
 * several labels, "labels" has those of each. */
#include "store/checkpoint/eval_history.h"

#include "base/numbers.h"
#include "job/metrics.h"

json_t *metrics_put_values(json_t *object, const sb_evaluation *e, int64_t label,
                           const sb_metrics *of)
{
    for (const metric *m = METRICS; m->name; m++) {
        if (metric_applies(m, e, label)) {
            object = json_put(object, m->name, json_real_or_null(metric_get(m, of)));
        }
    }
    return object;
}

json_t *metrics_put(json_t *object, const sb_evaluation *e, int64_t label, const void *subject)
{
    (void)subject;
    const sb_metrics *of = &e->labels[label];
    object = metrics_put_values(object, e, label, of);
    if (e->top == 0) {
        return object;
    }
    object = json_put(object, "groups_with_both", json_integer(of->groups_with_both));
    return json_put(object, "groups_with_positive", json_integer(of->groups_with_positive));
}

json_t *labels_put(json_t *object, const sb_evaluation *e, label_writer *put, const void *subject)
{
    object = put(object, e, 0, subject);
    if (e->label_count == 1) {
        return object;
    }
    json_t *labels = json_object();
    for (int64_t i = 0; i < e->label_count; i++) {
        labels = json_put(labels, e->labels[i].label, put(json_object(), e, i, subject));
    }
    return json_put(object, "labels", labels);
}

json_t *evaluation_heading(const sb_evaluation *e)
{
    json_t *heading =
        json_pack("{s:I, s:I}", "step", (json_int_t)e->step, "samples", (json_int_t)e->samples);
    if (e->top == 0) {
        return heading;
    }
    heading = json_put(heading, "groups", json_integer(e->groups));
    heading = json_put(heading, "ungrouped_samples", json_integer(e->ungrouped_samples));
    return json_put(heading, "top", json_integer(e->top));
}

json_t *evaluation_to_json(const sb_evaluation *e)
{
    return e->samples > 0 ? labels_put(evaluation_heading(e), e, metrics_put, NULL) : json_null();
}

json_t *eval_history_to_json(const eval_history *history)
{
    return json_pack("{s:o, s:o, s:I}", "latest", evaluation_to_json(&history->latest), "best",
                     evaluation_to_json(&history->best), "misses", (json_int_t)history->misses);
}

/* 0 if the key is absent. */
static int64_t count_at(const json_t *from, const char *key)
{
    return json_integer_value(json_object_get(from, key));
}

/* The keys tell, as a label has just those of its kind. */
static sb_label_kind kind_at(const json_t *from)
{
    if (!json_object_get(from, METRICS[BEST_BY_RMSE].name)) {
        return SB_LABEL_YES_OR_NO;
    }
    return json_object_get(from, METRICS[BEST_BY_LOGLOSS].name) ? SB_LABEL_PROBABILITY
                                                                : SB_LABEL_AMOUNT;
}

static void add_metrics(const json_t *from, sb_evaluation *e)
{
    e->kinds[e->label_count] = (uint8_t)kind_at(from);
    sb_metrics *added = &e->labels[e->label_count++];
    for (const metric *m = METRICS; m->name; m++) {
        metric_set(m, added, number_at(from, m->name));
    }
    added->groups_with_both = (uint32_t)count_at(from, "groups_with_both");
    added->groups_with_positive = (uint32_t)count_at(from, "groups_with_positive");
}

static bool evaluation_from_json(json_t *from, sb_evaluation *e)
{
    json_t *labels = json_object_get(from, "labels");
    *e = (sb_evaluation){.step = count_at(from, "step"),
                         .samples = count_at(from, "samples"),
                         .top = count_at(from, "top"),
                         .groups = count_at(from, "groups"),
                         .ungrouped_samples = count_at(from, "ungrouped_samples")};
    if (e->step <= 0 || e->samples <= 0 || json_object_size(labels) > SB_MAX_LABELS) {
        return json_is_null(from);
    }
    const char *name = NULL;
    json_t *metrics = NULL;
    json_object_foreach (labels, name, metrics) {
        add_metrics(metrics, e);
    }
    if (e->label_count == 0) {
        add_metrics(from, e);
    }
    return true;
}

bool eval_history_from_json(json_t *from, eval_history *history)
{
    history->misses = count_at(from, "misses");
    return evaluation_from_json(json_object_get(from, "latest"), &history->latest) &&
           evaluation_from_json(json_object_get(from, "best"), &history->best) &&
           history->misses >= 0;
}
