/* Compares some of the keys of two jobs. */
#include "job/change.h"

#include <string.h>

#include "core/difference.h"
#include "job/keys.h"
#include "job/optimizer.h"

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

sb_status job_check_same_inputs(const sb_job *saved, const char *holder, const sb_job *job)
{
    return check_same(
        saved, holder, job,
        KEYS({"tables", KEYS(KEY("name"), KEY("features"), KEY("pooling"), KEY("ids"),
                             KEY("list_separator"), KEY("max_bag_size"), KEY("bag_keeps"))},
             KEY("labels"),
             {"data", KEYS(KEY("dense"), KEY("dense_transform"), KEY("standardize"),
                           KEY("list_separator"))}));
}

sb_status job_check_same_model(const sb_job *saved, const sb_job *job)
{
    const key_choice *type = KEYS(KEY("type"));
    SB_TRY(job_check_same_inputs(saved, CHECKPOINT, job));
    SB_TRY(check_same(saved, CHECKPOINT, job,
                      KEYS({"tables", KEYS(KEY("name"), KEY("rows"), KEY("dim"), KEY("dtype"),
                                           KEY("min_count"), KEY("frozen"))},
                           {"data", KEYS(KEY("group_by"))}, KEY("model"),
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
    return check_same(saved, CHECKPOINT, job,
                      KEYS(KEY("optimizer"),
                           {"tables", KEYS(KEY("name"), KEY("optimizer"), KEY("evict_after"))},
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
