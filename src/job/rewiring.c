/* Compares two graphs by the meanings of their values. A meaning is a hash of what a value is:
 *
 *   a table's vector   the table, the feature and the pooling; a fresh table is like no other
 *   a key              the same, without the pooling
 *   a dense column     its name and its transform
 *   an mlp's output    the block's name, depth and width, so a change stops at its first layer
 *   a mix of experts   the same
 *   a gate             the mix that it makes, the number of experts, and their inputs
 *   attention's sum    the block's name, its keys, and whether it has a softmax
 *   a cross or a dot   its type and the meanings of its inputs, which show through it */
#include "job/rewiring.h"

#include "base/numbers.h"
#include "base/random.h"
#include "job/dense.h"
#include "job/model_fields.h"
#include "job/wiring.h"

typedef struct meaning_list {
    uint64_t *items;
    int64_t count;
} meaning_list;

typedef struct meaning_table {
    dictionary names;
    meaning_list *meanings; /* for each name */
} meaning_table;

/* One job's graph, with the values that each name stands for. */
typedef struct named_values {
    arena *memory;
    const sb_job *job;
    dictionary blocks;
    meaning_table inputs;
    meaning_table keys;
    meaning_table gates; /* that a reader of the name has */
} named_values;

static const range FIRST_LAYER = {0, 1};

static uint64_t mix_text(uint64_t hash, const char *text)
{
    return random_bits(hash, hash_span(span_of(text)));
}

static sb_status add_value(arena *memory, meaning_table *to, const char *name, uint64_t meaning)
{
    int64_t number = 0;
    SB_TRY(dictionary_add(memory, &to->names, span_of(name), &number));
    SB_TRY(RESERVE(memory, to->meanings, to->names.count));
    meaning_list *list = &to->meanings[number];
    SB_TRY(RESERVE(memory, list->items, list->count + 1));
    list->items[list->count++] = meaning;
    return SB_OK;
}

static meaning_list meanings_of(const meaning_table *table, const char *name)
{
    int64_t number = dictionary_find(&table->names, span_of(name));
    return table->meanings && number >= 0 ? table->meanings[number] : (meaning_list){0};
}

static sb_status add_features(named_values *v, const sb_table *table, bool is_fresh)
{
    for (int64_t i = 0; i < table->feature_count; i++) {
        const char *name = table->features[i];
        uint64_t unpooled = column_name_mix(mix_text(is_fresh, table->name), name);
        SB_TRY(add_value(v->memory, &v->keys, name, unpooled));
        SB_TRY(add_value(v->memory, &v->inputs, name, random_bits(unpooled, table->pooling)));
    }
    return SB_OK;
}

static sb_status add_dense_columns(named_values *v)
{
    const data_config *data = &v->job->data;
    for (int64_t i = 0; i < data_dense_count(data); i++) {
        dense_config config = data_dense(data, i);
        SB_TRY(add_value(v->memory, &v->inputs, config.column, dense_meaning(&config)));
        SB_TRY(add_value(v->memory, &v->inputs, ALL_DENSE, dense_meaning(&config)));
    }
    return SB_OK;
}

/* Walks the values that a list of inputs stands for. */
typedef struct input_cursor {
    const meaning_table *values;
    name_list inputs;
    int64_t names_begun;
    meaning_list rest; /* of the name that was begun last */
} input_cursor;

static input_cursor walk(const meaning_table *values, name_list inputs)
{
    return (input_cursor){values, .inputs = inputs};
}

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

/* The name that the latest value is of. */
static const char *current_name(const input_cursor *c)
{
    return c->inputs.items[c->names_begun - 1];
}

static uint64_t mix_values(uint64_t hash, input_cursor values)
{
    for (uint64_t meaning = 0; next_value(&values, &meaning);) {
        hash = random_bits(hash, meaning);
    }
    return hash;
}

static uint64_t meaning_of_block(const named_values *v, const block_config *block)
{
    uint64_t of_type = mix_text(0, BLOCK_NAMES[block->type]);
    uint64_t of_name = mix_text(of_type, block->name);
    size_list widths = block->widths;
    if (block->type == BLOCK_ATTENTION) {
        return mix_values(random_bits(of_name, block->softmax), walk(&v->keys, block->keys));
    }
    return widths.count ? random_bits(random_bits(of_name, (uint64_t)widths.count),
                                      (uint64_t)widths.items[widths.count - 1])
                        : mix_values(of_type, walk(&v->inputs, block->inputs));
}

static sb_status add_block(named_values *v, const block_config *block)
{
    uint64_t meaning = meaning_of_block(v, block);
    if (block->type == BLOCK_EXPERTS) {
        uint64_t of_gate = mix_values(random_bits(meaning, (uint64_t)block->count),
                                      walk(&v->inputs, block->inputs));
        SB_TRY(add_value(v->memory, &v->gates, block->name, of_gate));
    }
    return add_value(v->memory, &v->inputs, block->name, meaning);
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
        SB_TRY(add_block(v, &job->model.blocks.items[i]));
    }
    return block_names_index(v->memory, &job->model, &v->blocks);
}

typedef struct comparison {
    arena *memory;
    named_values saved;
    named_values now;
    rewiring *found;
} comparison;

/* Says what the first difference of two lists is, which hold `what`. `*why` is NULL if they have
 * none. */
static sb_status compare_lists(const comparison *c, input_cursor saved, input_cursor now,
                               const char *what, const char **why)
{
    uint64_t before = 0;
    uint64_t after = 0;
    *why = NULL;
    while (next_value(&now, &after)) {
        if (!next_value(&saved, &before) || before != after) {
            return arena_print(c->memory, why, "would get other %s, from \"%s\" on", what,
                               current_name(&now));
        }
    }
    return next_value(&saved, &before)
               ? arena_print(c->memory, why, "would get fewer %s, from \"%s\" on", what,
                             current_name(&saved))
               : SB_OK;
}

static sb_status compare_inputs(const comparison *c, name_list saved, name_list now,
                                const char **why)
{
    return compare_lists(c, walk(&c->saved.inputs, saved), walk(&c->now.inputs, now), "inputs",
                         why);
}

/* A block or a head. */
typedef struct layer_owner {
    const char *title;  /* in messages */
    const char *prefix; /* of its tensors' names */
    name_list stacks;   /* the same for its layers, of which each expert has a stack */
} layer_owner;

static sb_status add_reason(const comparison *c, const layer_owner *owner, const char *why)
{
    const char *reason = NULL;
    SB_TRY(arena_print(c->memory, &reason, "%s %s", owner->title, why));
    return names_add(c->memory, &c->found->reasons, reason);
}

static sb_status add_layer(const comparison *c, const char *prefix, const char *kind,
                           int64_t number)
{
    const char *name = NULL;
    SB_TRY(arena_print(c->memory, &name, "%s%s%" PRId64, prefix, kind, number));
    return names_add(c->memory, &c->found->layers, name);
}

/* Does nothing if `why` is NULL. */
static sb_status spoil(const comparison *c, const layer_owner *owner, range layers, const char *why)
{
    if (!why || range_size(layers) == 0) {
        return SB_OK;
    }
    for (int64_t i = 0; i < owner->stacks.count; i++) {
        for (int64_t layer = layers.begin; layer < layers.end; layer++) {
            SB_TRY(add_layer(c, owner->stacks.items[i], "", layer));
        }
    }
    return add_reason(c, owner, why);
}

/* For hidden layers that an output follows. At another depth, one layer is the output in one of the
 * graphs and hidden in the other. */
static sb_status compare_depths(const comparison *c, const layer_owner *owner, size_list saved,
                                size_list now)
{
    int64_t layer = min64(saved.count, now.count);
    return spoil(c, owner, (range){layer, layer + 1},
                 saved.count == now.count ? NULL : "had another number of layers");
}

static sb_status compare_gates(const comparison *c, const layer_owner *reader,
                               name_list saved_inputs, name_list inputs)
{
    input_cursor saved = walk(&c->saved.gates, saved_inputs);
    input_cursor now = walk(&c->now.gates, inputs);
    uint64_t before = 0;
    uint64_t after = 0;
    for (int64_t gate = 0; next_value(&saved, &before) && next_value(&now, &after); gate++) {
        if (before != after) {
            const char *why = NULL;
            SB_TRY(add_layer(c, reader->prefix, "gate", gate));
            SB_TRY(arena_print(c->memory, &why,
                               "had a gate for other experts or inputs than those of \"%s\"",
                               current_name(&now)));
            SB_TRY(add_reason(c, reader, why));
        }
    }
    return SB_OK;
}

static sb_status compare_attention(const comparison *c, const layer_owner *owner,
                                   const block_config *saved, const block_config *block)
{
    const char *why = NULL;
    SB_TRY(compare_lists(c, walk(&c->saved.keys, saved->keys), walk(&c->now.keys, block->keys),
                         "keys", &why));
    SB_TRY(spoil(c, owner, FIRST_LAYER, why));
    SB_TRY(compare_depths(c, owner, saved->widths, block->widths));
    why = saved->softmax ? "had a softmax" : "had no softmax";
    return spoil(c, owner, (range){block->widths.count, block->widths.count + 1},
                 saved->softmax == block->softmax ? NULL : why);
}

static sb_status compare_layers(const comparison *c, const layer_owner *owner,
                                const block_config *saved, const block_config *block)
{
    bool is_attention = block->type == BLOCK_ATTENTION;
    range all = {0, block->layers + block->widths.count + is_attention};
    const char *why = NULL;
    if (saved->type != block->type) {
        SB_TRY(arena_print(c->memory, &why, "had type: %s", BLOCK_NAMES[saved->type]));
        return spoil(c, owner, all, why);
    }
    if (saved->rank != block->rank) {
        return spoil(c, owner, all, "had another rank");
    }
    SB_TRY(compare_inputs(c, saved->inputs, block->inputs, &why));
    SB_TRY(spoil(c, owner, block->widths.count ? FIRST_LAYER : all, why));
    return is_attention ? compare_attention(c, owner, saved, block) : SB_OK;
}

static sb_status compare_block(const comparison *c, const block_config *saved,
                               const block_config *block)
{
    layer_owner owner = {0};
    SB_TRY(arena_print(c->memory, &owner.title, "block \"%s\"", block->name));
    SB_TRY(arena_print(c->memory, &owner.prefix, "blocks.%s.", block->name));
    for (int64_t expert = 0; expert < block->count; expert++) {
        const char *stack = NULL;
        SB_TRY(arena_print(c->memory, &stack, "experts.%s.%" PRId64 ".", block->name, expert));
        SB_TRY(names_add(c->memory, &owner.stacks, stack));
    }
    owner.stacks = block->count ? owner.stacks : (name_list){&owner.prefix, 1};
    SB_TRY(compare_layers(c, &owner, saved, block));
    return compare_gates(c, &owner, saved->inputs, block->inputs);
}

sb_status head_layer_name(arena *memory, int64_t head, int64_t layer, const char **name)
{
    return arena_print(memory, name, "heads.%" PRId64 ".%" PRId64, head, layer);
}

static sb_status compare_head(const comparison *c, int64_t number)
{
    const head_config *saved = &c->saved.job->model.heads.items[number];
    const head_config *head = &c->now.job->model.heads.items[number];
    layer_owner owner = {.stacks = {&owner.prefix, 1}};
    const char *why = NULL;
    SB_TRY(arena_print(c->memory, &owner.title, "head %" PRId64, number));
    SB_TRY(arena_print(c->memory, &owner.prefix, "heads.%" PRId64 ".", number));
    SB_TRY(compare_inputs(c, saved->inputs, head->inputs, &why));
    SB_TRY(spoil(c, &owner, FIRST_LAYER, why));
    SB_TRY(compare_depths(c, &owner, saved->widths, head->widths));
    return compare_gates(c, &owner, saved->inputs, head->inputs);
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
