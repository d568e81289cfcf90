/* Writes out the suggested DCN as a graph, with attention before its cross layers or experts after
 * them. */
#include "starter/graph_section.h"

#include "job/emit.h"
#include "starter/table_section.h"

enum { ATTENTION_WIDTH = 32, EXPERTS = 4, EXPERT_WIDTH = 64, TOWER_WIDTH = 32 };

typedef struct graph_writer {
    FILE *to;
    const evidence *evidence;
    json_t *inputs; /* the names that the next block or head reads */
    bool is_ok;
} graph_writer;

static void write_item(graph_writer *w, json_t *item)
{
    fputs("    - ", w->to);
    w->is_ok &= yaml_write_value(w->to, item);
    fputc('\n', w->to);
}

/* Takes over both references, and makes the block an input of what comes next. */
static void add_block(graph_writer *w, json_t *name, json_t *keys)
{
    json_t *block = json_pack("{s:o}", "name", excerpt_unused_name(w->evidence->excerpt, name));
    w->is_ok &= json_object_update_new(block, keys) == 0;
    w->inputs = json_push(w->inputs, json_incref(json_object_get(block, "name")));
    write_item(w, block);
}

static json_t *take_inputs(graph_writer *w)
{
    json_t *inputs = w->inputs;
    w->inputs = json_array();
    return inputs;
}

static void add_list(graph_writer *w, const char *list, const role *item, const data_facts *facts)
{
    if (facts->has_attention) {
        add_block(w, json_sprintf("interest_%zu", json_array_size(w->inputs)),
                  json_pack("{s:s, s:[s], s:[s], s:[i], s:b}", "type", "attention", "query",
                            item->column->name, "keys", list, "widths", ATTENTION_WIDTH, "softmax",
                            true));
    } else {
        w->inputs = json_push(w->inputs, json_string(list));
    }
}

static void add_inputs(graph_writer *w, const data_facts *facts)
{
    const evidence *e = w->evidence;
    const role *end = e->roles + e->excerpt->column_count;
    for (const role *r = e->roles; r < end; r++) {
        if (r->host) {
            add_list(w, r->column->name, r->host, facts);
        } else if (r->history) {
            add_list(w, r->history, r, facts);
        }
    }
    if (facts->dense_count > 0) {
        add_block(w, json_string("bottom"),
                  json_pack("{s:s, s:[s], s:[i]}", "type", "mlp", "inputs", ALL_DENSE, "widths",
                            BOTTOM_WIDTH));
    }
    for (const role *r = e->roles; r < end; r++) {
        if (role_table_count(r) > 0) {
            w->inputs = json_push(w->inputs, json_string(r->column->name));
        }
    }
}

bool graph_section_write(FILE *to, const evidence *e, const data_facts *facts)
{
    graph_writer w = {to, e, json_array(), true};
    fprintf(to, "model:\n  type: graph\n  precision: auto\n  dropout: %s\n  blocks:\n",
            text_of_real(training_dropout(facts)).text);
    add_inputs(&w, facts);
    add_block(&w, json_string("crossed"),
              json_pack("{s:s, s:o, s:i, s:i}", "type", "cross", "inputs", take_inputs(&w),
                        "layers", CROSS_LAYERS, "rank", CROSS_RANK));
    if (facts->has_experts) {
        add_block(&w, json_string("mixed"),
                  json_pack("{s:s, s:o, s:i, s:[i], s:f}", "type", "experts", "inputs",
                            take_inputs(&w), "count", EXPERTS, "widths", EXPERT_WIDTH, "dropout",
                            training_dropout(facts)));
    }
    fputs("  heads:\n", to);
    for (int64_t i = 0; i < e->excerpt->label_count; i++) {
        write_item(&w, json_pack("{s:s, s:O, s:[i]}", "label", e->labels[i].name, "inputs",
                                 w.inputs, "widths", facts->has_experts ? TOWER_WIDTH : TOP_WIDTH));
    }
    json_decref(w.inputs);
    return w.is_ok;
}
