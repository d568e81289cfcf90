/* Compares chosen fields of two jobs, as JSON, so that an error can name the first difference. */
#include "job/change.h"

#include <stdlib.h>
#include <strings.h>

#include "base/numbers.h"
#include "format/difference.h"
#include "job/dense.h"
#include "job/fields.h"
#include "job/labels.h"
#include "job/model_fields.h"
#include "job/optimizer.h"
#include "job/tables.h"

/* A field to compare. With no `inner` list it is compared whole. Otherwise only the `inner` fields
 * are, in the section or in each item of the list. A list of choices ends with a NULL name. */
typedef struct field_choice {
    const char *name;
    const struct field_choice *inner;
} field_choice;

#define FIELDS(...) ((const field_choice[]){__VA_ARGS__, {NULL, NULL}})
// clang-format off
#define FIELD(name) {name, NULL}
// clang-format on

static const char CHECKPOINT[] = "the checkpoint";

static json_t *choose(json_t *value, const field_choice *fields)
{
    if (!fields) {
        return json_incref(value);
    }
    json_t *chosen = json_is_array(value) ? json_array() : json_object();
    for (size_t i = 0; i < json_array_size(value); i++) {
        chosen = json_push(chosen, choose(json_array_get(value, i), fields));
    }
    for (; fields->name; fields++) {
        json_t *inner = json_object_get(value, fields->name);
        chosen = inner ? json_put(chosen, fields->name, choose(inner, fields->inner)) : chosen;
    }
    return chosen;
}

/* Adds the made-up field "labels": the labels' names, if there are several to tell apart. Leaves
 * out the precision, which is no part of the model's shape. */
static json_t *describe_fields(const sb_job *job, const field_choice *fields)
{
    json_t *labels = json_array();
    for (int64_t i = 0; job->data.labels.count > 1 && i < job->data.labels.count; i++) {
        labels = json_push(labels, json_string(job->data.labels.items[i].name));
    }
    json_t *all = json_put(job_to_json(job), "labels", labels);
    json_object_del(json_object_get(all, "model"), "precision");
    json_t *chosen = all ? choose(all, fields) : NULL;
    json_decref(all);
    return chosen;
}

/* Takes over both references, which are NULL if memory ran out. */
static sb_status require_equal(json_t *before, const char *holder, json_t *now)
{
    SCOPED_ARENA(scratch);
    SB_TRY(status_first(json_own(&scratch, before), json_own(&scratch, now)));
    return json_require_equal((held_json){before, holder}, (held_json){now, "the job"});
}

static sb_status check_same(const sb_job *saved, const char *holder, const sb_job *job,
                            const field_choice *fields)
{
    return require_equal(describe_fields(saved, fields), holder, describe_fields(job, fields));
}

/* Column names and listed label values match in any letter case. */
static json_t *json_of_folded(const char *name)
{
    char *copy = strdup(name);
    json_t *folded = copy ? json_string(span_fold(span_of(name), copy).data) : NULL;
    free(copy);
    return folded;
}

static json_t *json_of_folded_names(const char *const *names, int64_t count)
{
    json_t *list = json_array();
    for (int64_t i = 0; i < count; i++) {
        list = json_push(list, json_of_folded(names[i]));
    }
    return list;
}

static json_t *describe_features(const sb_job *job)
{
    json_t *tables = json_array();
    for (const table_config *t = job->tables.items; t < job->tables.items + job->tables.count;
         t++) {
        tables = json_push(
            tables, json_pack("{s:s, s:o, s:s, s:s, s:I}", "name", t->table.name, "features",
                              json_of_folded_names(t->table.features, t->table.feature_count),
                              "pooling", POOLING_NAMES[t->table.pooling], "ids", ID_NAMES[t->ids],
                              "rows", (json_int_t)(t->ids == IDS_QUANTILE ? t->table.rows : 0)));
    }
    return json_pack("{s:o}", "tables", tables);
}

sb_status job_check_same_features(const sb_job *saved, const char *holder, const sb_job *job)
{
    return require_equal(describe_features(saved), holder, describe_features(job));
}

static json_t *describe_dense_names(const sb_job *job)
{
    dense_list dense = data_dense_stated(&job->data);
    json_t *names = json_array();
    for (int64_t i = 0; i < dense.count; i++) {
        names = json_push(names, json_of_folded(dense.items[i].column));
    }
    return json_pack("{s:{s:o}}", "data", "dense", names);
}

static json_t *describe_transforms(const sb_job *job)
{
    json_t *columns = json_array();
    for (int64_t i = 0; i < data_dense_count(&job->data); i++) {
        dense_config c = data_dense(&job->data, i);
        columns = json_push(columns,
                            json_pack("{s:o, s:s, s:I, s:I, s:b}", "name", json_of_folded(c.column),
                                      "dense_transform", TRANSFORM_NAMES[c.transform],
                                      "dense_pieces", (json_int_t)c.pieces, "size",
                                      (json_int_t)c.size, "standardize", c.is_standardized));
    }
    return json_pack("{s:{s:o}}", "data", "dense", columns);
}

sb_status job_check_same_dense(const sb_job *saved, const char *holder, const sb_job *job)
{
    SB_TRY(require_equal(describe_dense_names(saved), holder, describe_dense_names(job)));
    return require_equal(describe_transforms(saved), holder, describe_transforms(job));
}

sb_status job_check_same_inputs(const sb_job *saved, const char *holder, const sb_job *job)
{
    SB_TRY(job_check_same_features(saved, holder, job));
    SB_TRY(job_check_same_dense(saved, holder, job));
    return job->data.zero_fraction == FRACTION_UNSTATED
               ? SB_OK
               : check_same(saved, holder, job, FIELDS({"data", FIELDS(FIELD("zero_fraction"))}));
}

sb_status job_check_same_bags(const sb_job *saved, const char *holder, const sb_job *job)
{
    return check_same(
        saved, holder, job,
        FIELDS({"tables", FIELDS(FIELD("name"), FIELD("max_bag_size"), FIELD("bag_keeps"),
                                 FIELD("missing"), FIELD("weight_separator"))},
               {"data", FIELDS(FIELD("history"))}));
}

static int compare_folded(const void *first, const void *second)
{
    return strcasecmp(*(const char *const *)first, *(const char *const *)second);
}

/* A label's listed values, sorted, since their order in the job means nothing. */
static json_t *json_of_values(name_list values)
{
    const char **sorted = calloc((size_t)values.count + 1, sizeof *sorted);
    if (!sorted) {
        return NULL;
    }
    for (int64_t i = 0; i < values.count; i++) {
        sorted[i] = values.items[i];
    }
    qsort(sorted, (size_t)values.count, sizeof *sorted, compare_folded);
    json_t *list = json_of_folded_names(sorted, values.count);
    free(sorted);
    return list;
}

/* A list of negative values is ignored beside a list of positive ones, where it only serves to find
 * bad rows. */
static json_t *describe_meaning(const sb_job *job, int64_t number)
{
    label_config label = data_label(&job->data, number);
    label.rule = label_rule_is_usual(&label.rule) ? plain_label(NULL).rule : label.rule;
    name_list negative = label.rule.positive.count ? (name_list){0} : label.rule.negative;
    int64_t condition = data_label_condition(&job->data, number);
    return json_pack(
        "{s:o, s:s, s:o, s:o, s:o, s:o}", "column",
        json_of_folded(label.column ? label.column : ""), "loss", LOSS_NAMES[label.loss], "given",
        condition < 0 ? json_null() : json_of_folded(data_label(&job->data, condition).column),
        "threshold", json_real_or_null(label.rule.threshold), "positive",
        json_of_values(label.rule.positive), "negative", json_of_values(negative));
}

sb_status job_check_same_meaning(const sb_job *saved, const char *holder, const sb_job *job,
                                 int64_t number)
{
    return number < data_label_count(&saved->data)
               ? require_equal(describe_meaning(saved, number), holder,
                               describe_meaning(job, number))
               : REFUSE("%s has fewer labels", holder);
}

static json_t *describe_meanings(const sb_job *job)
{
    json_t *labels = json_array();
    for (int64_t i = 0; i < data_label_count(&job->data); i++) {
        labels = json_push(labels, describe_meaning(job, i));
    }
    return json_pack("{s:{s:o}}", "data", "label", labels);
}

sb_status job_check_same_meanings(const sb_job *saved, const char *holder, const sb_job *job)
{
    return require_equal(describe_meanings(saved), holder, describe_meanings(job));
}

static json_t *describe_losses(const sb_job *job, int64_t count)
{
    json_t *labels = json_array();
    for (int64_t i = 0; i < count; i++) {
        labels = json_push(labels,
                           json_pack("{s:s}", "loss", LOSS_NAMES[data_label(&job->data, i).loss]));
    }
    return json_pack("{s:{s:o}}", "data", "label", labels);
}

sb_status job_check_same_losses(const sb_job *saved, const char *holder, const sb_job *job)
{
    int64_t count = min64(data_label_count(&saved->data), data_label_count(&job->data));
    return require_equal(describe_losses(saved, count), holder, describe_losses(job, count));
}

sb_status job_check_same_model_type(const sb_job *saved, const char *holder, const sb_job *job)
{
    return check_same(saved, holder, job, FIELDS({"model", FIELDS(FIELD("type"))}));
}

/* Files may write weights with another separator, but a model is pooled with them or without. */
static json_t *describe_weighing(const sb_job *job)
{
    json_t *tables = json_array();
    for (const table_config *t = job->tables.items; t < job->tables.items + job->tables.count;
         t++) {
        tables =
            json_push(tables, json_pack("{s:s, s:s*}", "name", t->table.name, "weight_separator",
                                        t->weight_separator ? "one" : NULL));
    }
    return json_pack("{s:o}", "tables", tables);
}

sb_status job_check_same_model(const sb_job *saved, const sb_job *job)
{
    const field_choice *type = FIELDS(FIELD("type"));
    SB_TRY(job_check_same_inputs(saved, CHECKPOINT, job));
    SB_TRY(job_check_same_losses(saved, CHECKPOINT, job));
    SB_TRY(require_equal(describe_weighing(saved), CHECKPOINT, describe_weighing(job)));
    SB_TRY(check_same(
        saved, CHECKPOINT, job,
        FIELDS({"tables", FIELDS(FIELD("name"), FIELD("rows"), FIELD("dim"), FIELD("dtype"),
                                 FIELD("min_count"), FIELD("frozen"), FIELD("max_bag_size"),
                                 FIELD("bag_keeps"))},
               FIELD("labels"),
               {"data", FIELDS(FIELD("group_by"), FIELD("split_by"), FIELD("history"))},
               FIELD("model"),
               {"optimizer", FIELDS({"sparse", type}, {"dense", type}, FIELD("averaging"))},
               {"train", FIELDS(FIELD("seed"), FIELD("shuffle"), FIELD("best_by"))})));
    for (int64_t t = 0; t < job->tables.count; t++) {
        sb_optimizer_type before =
            table_optimizer_type(&saved->tables.items[t].table, &saved->optimizer.sparse);
        sb_optimizer_type now =
            table_optimizer_type(&job->tables.items[t].table, &job->optimizer.sparse);
        if (before != now) {
            return REFUSE("tables: \"%s\": optimizer: the checkpoint has %s, and the job has %s",
                          job->tables.items[t].table.name, OPTIMIZER_NAMES[before],
                          OPTIMIZER_NAMES[now]);
        }
    }
    return SB_OK;
}

sb_status job_check_same_labels(const sb_job *saved, const sb_job *job)
{
    return check_same(saved, CHECKPOINT, job,
                      FIELDS({"data", FIELDS(FIELD("label"), FIELD("positive"), FIELD("negative"),
                                             FIELD("threshold"))}));
}

static json_t *describe_precision(const sb_job *job)
{
    return json_pack("{s:{s:s}}", "model", "precision", PRECISION_NAMES[job->model.precision]);
}

sb_status job_check_same_precision(const sb_job *saved, const sb_job *job)
{
    return require_equal(describe_precision(saved), CHECKPOINT, describe_precision(job));
}

sb_status job_check_same_rates(const sb_job *saved, const sb_job *job)
{
    SB_TRY(job_check_same_precision(saved, job));
    return check_same(saved, CHECKPOINT, job,
                      FIELDS(FIELD("optimizer"),
                             {"tables", FIELDS(FIELD("name"), FIELD("optimizer"),
                                               FIELD("evict_after"), FIELD("init_range"))},
                             {"train", FIELDS(FIELD("batch_size"), FIELD("wire_dtype"))}));
}

static bool are_placed_alike(const sb_table *a, const sb_table *b)
{
    return a->sharding == b->sharding && a->one_node == b->one_node &&
           a->rank_count == b->rank_count &&
           (a->rank_count == 0 ||
            memcmp(a->ranks, b->ranks, (size_t)a->rank_count * sizeof *a->ranks) == 0);
}

bool job_keeps_placement(const sb_job *saved, const sb_job *job)
{
    bool keeps = true;
    for (int64_t t = 0; t < job->tables.count; t++) {
        const sb_table *table = &job->tables.items[t].table;
        bool asks = job->overrides_sharding ||
                    !are_placed_alike(table, &(sb_table){.sharding = SB_SHARDING_AUTO});
        keeps &= !asks || are_placed_alike(table, &saved->tables.items[t].table);
    }
    return keeps;
}
