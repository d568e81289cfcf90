/* Resolves the names of inputs. A name stands for every table's reading of that feature, and then
 * for the dense column that it names. */
#include "nn/blocks/scope.h"

#include "nn/ops/ops.h"

static sb_status meaning_of(scope *s, const char *name, meaning **found)
{
    int64_t number = 0;
    SB_TRY(dictionary_add(s->memory, &s->names, span_of(name), &number));
    SB_TRY(RESERVE(s->memory, s->meanings, s->names.count));
    *found = &s->meanings[number];
    return SB_OK;
}

sb_status scope_define(scope *s, const char *name, node_list nodes)
{
    meaning *m = NULL;
    SB_TRY(meaning_of(s, name, &m));
    return nodes_append(s->memory, &m->nodes, nodes);
}

sb_status scope_define_experts(scope *s, const char *name, node_list experts, node_list inputs)
{
    meaning *m = NULL;
    SB_TRY(meaning_of(s, name, &m));
    *m = (meaning){experts, .gate_inputs = inputs};
    return SB_OK;
}

sb_status scope_init(arena *memory, graph *g, const graph_source *source, scope *s)
{
    *s = (scope){memory, g, .source = source};
    meaning *m = NULL;
    for (int64_t i = 0; i < source->features.count; i++) {
        const node **feature = &source->features.items[i];
        SB_TRY(meaning_of(s, source->tables->features[i].name, &m));
        SB_TRY(nodes_append(memory, (*feature)->is_unpooled ? &m->unpooled : &m->nodes,
                            (node_list){feature, 1, .width = (*feature)->width}));
    }
    for (int64_t i = 0; i < source->dense_columns.count; i++) {
        const dense_column *column = &source->dense_columns.items[i];
        SB_TRY(meaning_of(s, column->config.column, &m));
        m->dense_columns = column->inputs;
    }
    if (source->dense_inputs > 0) {
        SB_TRY(meaning_of(s, ALL_DENSE, &m));
        m->dense_columns = (range){0, source->dense_inputs};
    }
    return SB_OK;
}

static sb_status refuse_unknown(const scope *s, const char *name)
{
    if (strcmp(name, ALL_DENSE) == 0) {
        return REFUSE(
            "there are no dense inputs to read; list them in data.dense, or remove \"%s\"",
            ALL_DENSE);
    }
    const table_set *tables = s->source->tables;
    for (const sb_table *t = tables->tables; t < tables->tables + tables->count; t++) {
        if (strcmp(t->name, name) == 0) {
            return REFUSE("input \"%s\" is a table; name its features, such as \"%s\"", name,
                          t->features[0]);
        }
    }
    span nearest = {0};
    int64_t least = INT64_MAX;
    for (int64_t i = 0; i < s->names.count; i++) {
        int64_t distance = edit_distance(span_of(name), dictionary_word(&s->names, i));
        nearest = distance < least ? dictionary_word(&s->names, i) : nearest;
        least = min64(least, distance);
    }
    return REFUSE("input " QUOTED
                  " is no feature, dense column or earlier block; the nearest is " QUOTED
                  ". A column must have a table, or be listed in data.dense",
                  QUOTE(span_of(name)), QUOTE(nearest));
}

static sb_status pool_feature(scope *s, const node **feature, node_list *pooled)
{
    const table_feature *f = &s->source->tables->features[(*feature)->number];
    if (f->table->pooling == SB_POOLING_NONE) {
        return REFUSE("input \"%s\" must be one vector, and table \"%s\" has pooling: none; give "
                      "the table sum or mean, since attention's keys are unpooled anyway",
                      f->name, f->table->name);
    }
    return add_pooling(s->graph, (node_list){feature, 1, .width = (*feature)->width},
                       f->table->pooling == SB_POOLING_MEAN, pooled);
}

static sb_status complete_nodes(scope *s, meaning *m)
{
    node_list added = {0};
    for (int64_t i = 0; i < m->unpooled.count; i++) {
        SB_TRY(pool_feature(s, &m->unpooled.items[i], &added));
        SB_TRY(nodes_append(s->memory, &m->nodes, added));
    }
    if (range_size(m->dense_columns) > 0) {
        SB_TRY(add_dense_columns(s->graph, m->dense_columns, &added));
        SB_TRY(nodes_append(s->memory, &m->nodes, added));
    }
    m->has_all_nodes = true;
    return SB_OK;
}

/* NULL for an unknown name. */
static meaning *read_meaning(scope *s, const char *name)
{
    int64_t number = dictionary_find(&s->names, span_of(name));
    if (number < 0) {
        return NULL;
    }
    s->meanings[number].is_read = true;
    return &s->meanings[number];
}

sb_status scope_read(scope *s, const char *name, input_reader *reader)
{
    meaning *m = read_meaning(s, name);
    if (!m) {
        return refuse_unknown(s, name);
    }
    SB_TRY(m->has_all_nodes ? SB_OK : complete_nodes(s, m));
    return m->gate_inputs.count > 0 ? read_experts(s->graph, m->gate_inputs, m->nodes, reader)
                                    : nodes_append(s->graph->memory, &reader->inputs, m->nodes);
}

sb_status scope_read_key(scope *s, const char *name, node_list *nodes)
{
    meaning *m = read_meaning(s, name);
    if (!m) {
        return refuse_unknown(s, name);
    }
    return m->unpooled.count > 0
               ? nodes_append(s->graph->memory, nodes, m->unpooled)
               : REFUSE("key \"%s\" is dense; keys are features, with a vector for each id", name);
}

/* Where the dense columns have names, those say more than ALL_DENSE. */
sb_status scope_warn_of_unread(const scope *s, name_list *warnings)
{
    int64_t all_dense = dictionary_find(&s->names, span_of(ALL_DENSE));
    bool reads_all_dense = all_dense >= 0 && s->meanings[all_dense].is_read;
    int64_t count = 0;
    span first = {0};
    for (int64_t i = 0; i < s->names.count; i++) {
        const meaning *m = &s->meanings[i];
        bool is_covered = i == all_dense ? s->source->dense_columns.count > 0 : reads_all_dense;
        if (!m->is_read && (m->nodes.count + m->unpooled.count > 0 || !is_covered) &&
            count++ == 0) {
            first = dictionary_word(&s->names, i);
        }
    }
    if (count == 0) {
        return SB_OK;
    }
    const char *others = "";
    const char *warning = NULL;
    if (count > 1) {
        SB_TRY(arena_print(s->memory, &others, " or %" PRId64 " other input%s", count - 1,
                           plural(count - 1)));
    }
    SB_TRY(arena_print(s->graph->memory, &warning,
                       "%s: model: no block or head reads " QUOTED "%s; what is not read has no "
                       "effect on the scores",
                       s->source->config->place, QUOTE(first), others));
    return names_add(s->graph->memory, warnings, warning);
}
