/* Converts evaluations to and from JSON. The first label's metrics are keys beside "step". With
 * several labels, "labels" has those of each. */
#include "store/checkpoint/eval_history.h"

#include "base/numbers.h"

static const struct {
    const char *key;
    size_t offset;
} METRICS[] = {
    {"auc", offsetof(sb_metrics, auc)},
    {"logloss", offsetof(sb_metrics, logloss)},
    {"normalized_entropy", offsetof(sb_metrics, normalized_entropy)},
    {"calibration", offsetof(sb_metrics, calibration)},
    {"error_rate", offsetof(sb_metrics, error_rate)},
};

static json_t *put_metrics(json_t *object, const sb_metrics *m)
{
    for (int i = 0; i < COUNT_OF(METRICS); i++) {
        object =
            json_put(object, METRICS[i].key,
                     json_real_or_null(*(const double *)((const char *)m + METRICS[i].offset)));
    }
    return object;
}

json_t *evaluation_to_json(const sb_evaluation *e)
{
    if (e->samples == 0) {
        return json_null();
    }
    json_t *described = put_metrics(
        json_pack("{s:I, s:I}", "step", (json_int_t)e->step, "samples", (json_int_t)e->samples),
        e->labels);
    if (e->label_count == 1) {
        return described;
    }
    json_t *labels = json_object();
    for (const sb_metrics *m = e->labels; m < e->labels + e->label_count; m++) {
        labels = json_put(labels, m->label, put_metrics(json_object(), m));
    }
    return json_put(described, "labels", labels);
}

json_t *eval_history_to_json(const eval_history *history)
{
    return json_pack("{s:o, s:o, s:I}", "latest", evaluation_to_json(&history->latest), "best",
                     evaluation_to_json(&history->best), "misses", (json_int_t)history->misses);
}

static void add_metrics(const json_t *from, sb_evaluation *e)
{
    char *m = (char *)&e->labels[e->label_count++];
    for (int i = 0; i < COUNT_OF(METRICS); i++) {
        const json_t *value = json_object_get(from, METRICS[i].key);
        *(double *)(m + METRICS[i].offset) = json_is_number(value) ? json_number_value(value) : NAN;
    }
}

static bool evaluation_from_json(json_t *from, sb_evaluation *e)
{
    json_t *labels = json_object_get(from, "labels");
    *e = (sb_evaluation){.step = json_integer_value(json_object_get(from, "step")),
                         .samples = json_integer_value(json_object_get(from, "samples"))};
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
    history->misses = json_integer_value(json_object_get(from, "misses"));
    return evaluation_from_json(json_object_get(from, "latest"), &history->latest) &&
           evaluation_from_json(json_object_get(from, "best"), &history->best) &&
           history->misses >= 0;
}
