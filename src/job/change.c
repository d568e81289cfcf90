/* Compares some of the keys of two jobs. */
#include "job/change.h"

#include <stdlib.h>
#include <string.h>

#include "format/difference.h"
#include "job/data_fields.h"
#include "job/fields.h"
#include "job/labels.h"
#include "job/optimizer.h"
#include "job/tables.h"

/* Keys to compare: one with no `inner` whole, and otherwise those within it, or within each of its
 * items. A list ends with one that has no name. */
typedef struct key_choice {
    const char *name;
    const struct key_choice *inner;
} key_choice;

#define KEYS(...) ((const key_choice[]){__VA_ARGS__, {NULL, NULL}})
#define KEY(name) \
    { \
        name, NULL \
    }

static const char CHECKPOINT[] = "the checkpoint";

static json_t *choose(json_t *value, const key_choice *keys)
{
    if (!keys) {
        return json_incref(value);
    }
    json_t *chosen = json_is_array(value) ? json_array() : json_object();
    for (size_t i = 0; i < json_array_size(value); i++) {
        chosen = json_push(chosen, choose(json_array_get(value, i), keys));
    }
    for (; keys->name; keys++) {
        json_t *inner = json_object_get(value, keys->name);
        chosen = inner ? json_put(chosen, keys->name, choose(inner, keys->inner)) : chosen;
    }
    return chosen;
}

/* "labels" are the names of the heads, if there are several to tell apart. */
static sb_status choose_of(arena *memory, const sb_job *job, const key_choice *keys,
                           json_t **chosen)
{
    json_t *all = job_to_json(job);
    json_t *labels = json_array();
    for (int64_t i = 0; job->data.labels.count > 1 && i < job->data.labels.count; i++) {
        labels = json_push(labels, json_string(job->data.labels.items[i].name));
    }
    all = json_put(all, "labels", labels);
    SB_TRY(json_own(memory, all));
    *chosen = choose(all, keys);
    return json_own(memory, *chosen);
}

static sb_status check_same(const sb_job *saved, const char *holder, const sb_job *job,
                            const key_choice *keys)
{
    SCOPED_ARENA(scratch);
    held_json before = {.holder = holder};
    held_json now = {.holder = "the job"};
    SB_TRY(choose_of(&scratch, saved, keys, &before.value));
    SB_TRY(choose_of(&scratch, job, keys, &now.value));
    return json_require_equal(before, now);
}

/* Columns and listed labels match in any letter case. */
static json_t *json_of_folded(const char *name)
{
    char *copy = strdup(name);
    json_t *folded = copy ? json_string(span_fold(span_of(name), copy).data) : NULL;
    free(copy);
    return folded;
}

static json_t *json_of_columns(const char *const *names, int64_t count)
{
    json_t *list = json_array();
    for (int64_t i = 0; i < count; i++) {
        list = json_push(list, json_of_folded(names[i]));
    }
    return list;
}

typedef json_t *job_aspect(const sb_job *job);

static sb_status check_aspect(const sb_job *saved, const char *holder, const sb_job *job,
                              job_aspect *describe)
{
    SCOPED_ARENA(scratch);
    held_json before = {describe(saved), holder};
    SB_TRY(json_own(&scratch, before.value));
    held_json now = {describe(job), "the job"};
    SB_TRY(json_own(&scratch, now.value));
    return json_require_equal(before, now);
}

static json_t *describe_features(const sb_job *job)
{
    json_t *tables = json_array();
    for (const table_config *t = job->tables.items; t < job->tables.items + job->tables.count;
         t++) {
        tables = json_push(
            tables, json_pack("{s:s, s:o, s:s, s:s}", "name", t->table.name, "features",
                              json_of_columns(t->table.features, t->table.feature_count), "pooling",
                              POOLING_NAMES[t->table.pooling], "ids", ID_NAMES[t->ids]));
    }
    return json_pack("{s:o}", "tables", tables);
}

sb_status job_check_same_features(const sb_job *saved, const char *holder, const sb_job *job)
{
    return check_aspect(saved, holder, job, describe_features);
}

static json_t *describe_dense(const sb_job *job)
{
    name_list dense = data_dense_columns(&job->data);
    return json_pack("{s:{s:o}}", "data", "dense", json_of_columns(dense.items, dense.count));
}

sb_status job_check_same_dense(const sb_job *saved, const char *holder, const sb_job *job)
{
    SB_TRY(check_aspect(saved, holder, job, describe_dense));
    return data_dense_columns(&job->data).count == 0
               ? SB_OK
               : check_same(saved, holder, job,
                            KEYS({"data", KEYS(KEY("dense_transform"), KEY("standardize"))}));
}

sb_status job_check_same_inputs(const sb_job *saved, const char *holder, const sb_job *job)
{
    SB_TRY(job_check_same_features(saved, holder, job));
    SB_TRY(job_check_same_dense(saved, holder, job));
    return job->data.zero_fraction == FRACTION_UNSTATED
               ? SB_OK
               : check_same(saved, holder, job, KEYS({"data", KEYS(KEY("zero_fraction"))}));
}

sb_status job_check_same_bags(const sb_job *saved, const char *holder, const sb_job *job)
{
    return check_same(saved, holder, job,
                      KEYS({"tables", KEYS(KEY("name"), KEY("max_bag_size"), KEY("bag_keeps"))}));
}

/* In the order of the alphabet, since theirs means nothing. */
static json_t *json_of_values(name_list values)
{
    json_t *sorted = json_array();
    for (int64_t i = 0; i < values.count; i++) {
        json_t *folded = json_of_folded(values.items[i]);
        size_t place = json_array_size(sorted);
        while (folded && place > 0 &&
               strcmp(json_string_value(json_array_get(sorted, place - 1)),
                      json_string_value(folded)) > 0) {
            place--;
        }
        if (json_array_insert_new(sorted, place, folded) != 0) {
            json_decref(sorted);
            return NULL;
        }
    }
    return sorted;
}

/* Where the positive values are listed, listing the negative ones too only finds bad rows. */
static json_t *describe_meanings(const sb_job *job)
{
    json_t *labels = json_array();
    for (int64_t i = 0; i < data_label_count(&job->data); i++) {
        label_config label = data_label(&job->data, i);
        label.rule = label_rule_is_usual(&label.rule) ? plain_label(NULL).rule : label.rule;
        name_list negative = label.rule.positive.count ? (name_list){0} : label.rule.negative;
        labels = json_push(labels, json_pack("{s:o, s:o, s:o, s:o}", "column",
                                             json_of_folded(label.column ? label.column : ""),
                                             "threshold", json_real_or_null(label.rule.threshold),
                                             "positive", json_of_values(label.rule.positive),
                                             "negative", json_of_values(negative)));
    }
    return json_pack("{s:{s:o}}", "data", "label", labels);
}

sb_status job_check_same_meanings(const sb_job *saved, const char *holder, const sb_job *job)
{
    return check_aspect(saved, holder, job, describe_meanings);
}

sb_status job_check_same_model(const sb_job *saved, const sb_job *job)
{
    const key_choice *type = KEYS(KEY("type"));
    SB_TRY(job_check_same_inputs(saved, CHECKPOINT, job));
    SB_TRY(check_same(
        saved, CHECKPOINT, job,
        KEYS({"tables", KEYS(KEY("name"), KEY("rows"), KEY("dim"), KEY("dtype"), KEY("min_count"),
                             KEY("frozen"), KEY("max_bag_size"), KEY("bag_keeps"))},
             KEY("labels"), {"data", KEYS(KEY("group_by"))}, KEY("model"),
             {"optimizer", KEYS({"sparse", type}, {"dense", type})},
             {"train", KEYS(KEY("seed"), KEY("shuffle"), KEY("best_by"))})));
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
    return check_same(
        saved, CHECKPOINT, job,
        KEYS({"data", KEYS(KEY("label"), KEY("positive"), KEY("negative"), KEY("threshold"))}));
}

sb_status job_check_same_rates(const sb_job *saved, const sb_job *job)
{
    return check_same(
        saved, CHECKPOINT, job,
        KEYS(KEY("optimizer"),
             {"tables", KEYS(KEY("name"), KEY("optimizer"), KEY("evict_after"), KEY("init_range"))},
             {"train", KEYS(KEY("batch_size"), KEY("wire_dtype"))}));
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
