/* Finds the key sets of a job's attention blocks. */
#include "data/encode/key_sets.h"

#include "data/encode/ids.h"
#include "job/history.h"

static sb_status check_side_by_side(const data_config *data, const input *a, const input *b)
{
    const history_config *of_a = history_named(data, a->column);
    const history_config *of_b = history_named(data, b->column);
    if (of_a && of_b ? !histories_share_rows(of_a, of_b) || of_a->length != of_b->length
                     : of_a != of_b) {
        return REFUSE("its keys \"%s\" and \"%s\" would not match id for id; make both histories "
                      "with the same by, time, length and given, or neither",
                      a->column, b->column);
    }
    if (a->table->max_bag_size != b->table->max_bag_size ||
        (a->table->max_bag_size > 0 && a->table->bag_keeps != b->table->bag_keeps)) {
        return REFUSE("tables \"%s\" and \"%s\" would cut its keys at different places; give both "
                      "the same max_bag_size and bag_keeps",
                      a->table->table.name, b->table->table.name);
    }
    return SB_OK;
}

static void unite(record_schema *r, const input *a, const input *b)
{
    int64_t kept = a->key_set;
    int64_t dropped = b->key_set;
    bool spans_files = a->spans_files || b->spans_files || a->layout_index != b->layout_index;
    r->has_key_sets = true;
    for (input *in = r->inputs; in < r->inputs + r->input_count; in++) {
        if (in->key_set == kept || in->key_set == dropped) {
            in->key_set = kept;
            in->keeps_places = true;
            in->spans_files = spans_files;
        }
    }
}

static sb_status unite_keys(record_schema *r, name_list keys)
{
    const input *first = NULL;
    for (const input *in = r->inputs; keys.count > 0 && in < r->inputs + r->input_count; in++) {
        if (!names_hold(keys, in->column)) {
            continue;
        }
        if (first) {
            SB_TRY(check_side_by_side(&r->job->data, first, in));
            unite(r, first, in);
        }
        first = first ? first : in;
    }
    return SB_OK;
}

sb_status key_sets_find(record_schema *r)
{
    const block_list *blocks = &r->job->model.blocks;
    for (int64_t i = 0; i < r->input_count; i++) {
        r->inputs[i].key_set = i;
    }
    for (int64_t i = 0; i < blocks->count; i++) {
        const block_config *block = &blocks->items[i];
        SB_TRY(
            status_at(unite_keys(r, block->keys), "%s: block \"%s\"", block->place, block->name));
    }
    return SB_OK;
}

sb_status key_set_check_placeholder(const input *in)
{
    const table_config *t = in->table;
    return t->ids == IDS_VOCABULARY || t->ids == IDS_HASH || t->ids == IDS_KEYED
               ? SB_OK
               : REFUSE("has no value where another key of its attention block has one, and table "
                        "\"%s\" has no spare row for that under ids: %s; fill in a value, or use "
                        "ids: vocabulary",
                        t->table.name, ID_NAMES[t->ids]);
}

uint8_t *key_set_put_placeholder(uint8_t *to, const input *in)
{
    int64_t id = in->table->ids == IDS_KEYED ? (int64_t)key_of_value(span_of("")) : NO_CODE;
    uint8_t *end = record_put_id(to, in->id_bytes, id, true);
    if (in->id_bytes == WEIGHTED_ID_BYTES) {
        record_put_weight(to, 1);
    }
    return end;
}
