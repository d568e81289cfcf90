/* Compares two graphs by the meanings of their values. A meaning is a hash of what a value is:
 *
 *   a table's vector   the table, the feature and the pooling; a fresh table is like no other
 *   a dense column     its name and its transform
 *   an mlp's output    the block's name, depth and width, so a change stops at its first layer
 *   a cross or a dot   its type and the meanings of its inputs, which show through it */
#include "job/rewiring.h"

#include <assert.h>

#include "base/numbers.h"
#include "base/random.h"
#include "job/dense.h"
#include "job/model_fields.h"
#include "job/wiring.h"

typedef struct meaning_list {
    uint64_t *items;
    int64_t count;
} meaning_list;

/* One job's graph, with the values that each name stands for. */
typedef struct named_values {
    arena *memory;
    const sb_job *job;
    dictionary blocks;
    dictionary names;
    meaning_list *meanings; /* for each name */
} named_values;

static uint64_t mix_text(uint64_t hash, const char *text)
{
    return random_bits(hash, hash_span(span_of(text)));
}

static sb_status add_value(named_values *v, const char *name, uint64_t meaning)
{
    int64_t number = 0;
    SB_TRY(dictionary_add(v->memory, &v->names, span_of(name), &number));
    SB_TRY(RESERVE(v->memory, v->meanings, v->names.count));
    meaning_list *list = &v->meanings[number];
    SB_TRY(RESERVE(v->memory, list->items, list->count + 1));
    list->items[list->count++] = meaning;
    return SB_OK;
}

static meaning_list meanings_of(const named_values *v, const char *name)
{
    assert(v->meanings); /* every job has a feature */
    int64_t number = dictionary_find(&v->names, span_of(name));
    return number < 0 ? (meaning_list){0} : v->meanings[number];
}

static sb_status add_features(named_values *v, const sb_table *table, bool is_fresh)
{
    uint64_t of_table = random_bits(mix_text(is_fresh, table->name), table->pooling);
    for (int64_t i = 0; i < table->feature_count; i++) {
        SB_TRY(add_value(v, table->features[i], column_name_mix(of_table, table->features[i])));
    }
    return SB_OK;
}

static sb_status add_dense_columns(named_values *v)
{
    const data_config *data = &v->job->data;
    for (int64_t i = 0; i < data_dense_count(data); i++) {
        dense_config config = data_dense(data, i);
        SB_TRY(add_value(v, config.column, dense_meaning(&config)));
        SB_TRY(add_value(v, ALL_DENSE, dense_meaning(&config)));
    }
    return SB_OK;
}

/* Walks the values that a list of inputs stands for. */
typedef struct input_cursor {
    const named_values *values;
    name_list inputs;
    int64_t names_begun;
    meaning_list rest; /* of the name that was begun last */
} input_cursor;

static bool next_value(input_cursor *c, uint64_t *meaning)
{
    while (c->rest.count == 0 && c->names_begun < c->inputs.count) {
        c->rest = meanings_of(c->values, c->inputs.items[c->names_begun++]);
    }
    if (c->rest.count == 0) {
        return false;
    }
    *meaning = *c->rest.items++;
    c->rest.count--;
    return true;
}

static uint64_t meaning_of_block(const named_values *v, const block_config *block)
{
    uint64_t hash = mix_text(0, BLOCK_NAMES[block->type]);
    size_list widths = block->widths;
    if (block->type == BLOCK_MLP) {
        hash = random_bits(mix_text(hash, block->name), (uint64_t)widths.count);
        return random_bits(hash, (uint64_t)widths.items[widths.count - 1]);
    }
    input_cursor inputs = {v, .inputs = block->inputs};
    for (uint64_t meaning = 0; next_value(&inputs, &meaning);) {
        hash = random_bits(hash, meaning);
    }
    return hash;
}

static sb_status name_values(named_values *v, const dictionary *fresh_tables)
{
    const sb_job *job = v->job;
    for (int64_t t = 0; t < job->tables.count; t++) {
        const sb_table *table = &job->tables.items[t].table;
        SB_TRY(add_features(v, table, dictionary_find(fresh_tables, span_of(table->name)) >= 0));
    }
    SB_TRY(add_dense_columns(v));
    for (int64_t i = 0; i < job->model.blocks.count; i++) {
        const block_config *block = &job->model.blocks.items[i];
        SB_TRY(add_value(v, block->name, meaning_of_block(v, block)));
    }
    return block_names_index(v->memory, &job->model, &v->blocks);
}

typedef struct comparison {
    arena *memory;
    named_values saved;
    named_values now;
    rewiring *found;
} comparison;

/* Says what the first difference of two lists of inputs is. `*why` stays NULL if they have none. */
static sb_status compare_inputs(const comparison *c, name_list saved_inputs, name_list inputs,
                                const char **why)
{
    input_cursor saved = {&c->saved, .inputs = saved_inputs};
    input_cursor now = {&c->now, .inputs = inputs};
    uint64_t before = 0;
    uint64_t after = 0;
    while (next_value(&now, &after)) {
        if (!next_value(&saved, &before) || before != after) {
            return arena_print(c->memory, why, "would get other inputs, from \"%s\" on",
                               inputs.items[now.names_begun - 1]);
        }
    }
    return next_value(&saved, &before)
               ? arena_print(c->memory, why, "would get fewer inputs, from \"%s\" on",
                             saved_inputs.items[saved.names_begun - 1])
               : SB_OK;
}

/* Gives the number of the block's layers, from its first, that cannot keep their weights. */
static sb_status count_stale_layers(const comparison *c, const block_config *saved,
                                    const block_config *block, const char **why, int64_t *count)
{
    *count = block->type == BLOCK_MLP ? block->widths.count : block->layers;
    if (saved->type != block->type) {
        return arena_print(c->memory, why, "had type: %s", BLOCK_NAMES[saved->type]);
    }
    if (saved->rank != block->rank) {
        *why = "had another rank";
        return SB_OK;
    }
    SB_TRY(compare_inputs(c, saved->inputs, block->inputs, why));
    *count = !*why ? 0 : block->type == BLOCK_MLP ? 1 : *count;
    return SB_OK;
}

static sb_status compare_block(const comparison *c, const block_config *saved,
                               const block_config *block)
{
    const char *why = NULL;
    const char *text = NULL;
    int64_t count = 0;
    SB_TRY(count_stale_layers(c, saved, block, &why, &count));
    if (count == 0) {
        return SB_OK;
    }
    for (int64_t layer = 0; layer < count; layer++) {
        SB_TRY(arena_print(c->memory, &text, "blocks.%s.%" PRId64, block->name, layer));
        SB_TRY(names_add(c->memory, &c->found->layers, text));
    }
    SB_TRY(arena_print(c->memory, &text, "block \"%s\" %s", block->name, why));
    return names_add(c->memory, &c->found->reasons, text);
}

sb_status head_layer_name(arena *memory, int64_t head, int64_t layer, const char **name)
{
    return arena_print(memory, name, "heads.%" PRId64 ".%" PRId64, head, layer);
}

static sb_status spoil_head_layer(const comparison *c, int64_t head, int64_t layer, const char *why)
{
    const char *text = NULL;
    SB_TRY(head_layer_name(c->memory, head, layer, &text));
    SB_TRY(names_add(c->memory, &c->found->layers, text));
    SB_TRY(arena_print(c->memory, &text, "head %" PRId64 " %s", head, why));
    return names_add(c->memory, &c->found->reasons, text);
}

/* At another depth, one layer is the output in one of the graphs and hidden in the other. */
static sb_status compare_head(const comparison *c, int64_t number)
{
    const head_config *saved = &c->saved.job->model.heads.items[number];
    const head_config *head = &c->now.job->model.heads.items[number];
    const char *why = NULL;
    SB_TRY(compare_inputs(c, saved->inputs, head->inputs, &why));
    SB_TRY(why ? spoil_head_layer(c, number, 0, why) : SB_OK);
    return saved->widths.count == head->widths.count
               ? SB_OK
               : spoil_head_layer(c, number, min64(saved->widths.count, head->widths.count),
                                  "had another number of layers");
}

sb_status rewiring_find(arena *memory, const sb_job *saved, const sb_job *job,
                        const dictionary *fresh_tables, rewiring *found)
{
    SCOPED_ARENA(scratch);
    comparison c = {memory, {&scratch, .job = saved}, {&scratch, .job = job}, found};
    *found = (rewiring){0};
    SB_TRY(name_values(&c.saved, &(dictionary){0}));
    SB_TRY(name_values(&c.now, fresh_tables));
    for (int64_t i = 0; i < job->model.blocks.count; i++) {
        const block_config *block = &job->model.blocks.items[i];
        int64_t number = dictionary_find(&c.saved.blocks, span_of(block->name));
        SB_TRY(number < 0 ? SB_OK : compare_block(&c, &saved->model.blocks.items[number], block));
    }
    for (int64_t i = 0; i < min64(saved->model.heads.count, job->model.heads.count); i++) {
        SB_TRY(compare_head(&c, i));
    }
    return SB_OK;
}
