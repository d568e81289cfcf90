/* The elementwise part of a cross layer: x0 * gate + x. */
#include "nn/ops/join.h"
#include "nn/ops/ops.h"

enum { X0, GATE, X, INPUT_COUNT };

static sb_matrix input(const instruction *i, int which, range rows)
{
    return as_floats(value_rows(i->inputs[which].value, rows));
}

static sb_status forward(program *p, const instruction *i, range rows)
{
    program_kernels(p)->cross(as_floats(value_rows(i->output, rows)), input(i, X0, rows),
                              input(i, GATE, rows), input(i, X, rows));
    return SB_OK;
}

static sb_status backward(program *p, const instruction *i, range rows)
{
    gradient_sink sinks[INPUT_COUNT];
    for (int k = 0; k < INPUT_COUNT; k++) {
        sinks[k] = operand_sink(&i->inputs[k], rows);
    }
    program_kernels(p)->cross_backward(sinks, input(i, X0, rows), input(i, GATE, rows),
                                       gradient_rows(i->output, rows));
    return SB_OK;
}

static sb_status plan(program *p, const node *n, value **result)
{
    value_list inputs;
    const domain *d = NULL;
    SB_TRY(program_inputs(p, n, &inputs));
    SB_TRY(program_common_domain(p, inputs, &d));
    for (int k = 0; k < INPUT_COUNT; k++) {
        SB_TRY(program_join(p, (value_list){&inputs.items[k], 1}, d, SB_FP32, &inputs.items[k]));
    }
    SB_TRY(program_value(p, d, n->width, SB_FP32, true, result));
    return program_add(p, n->operation, inputs, *result, NULL);
}

static const operation CROSS = {plan, .forward = forward, .backward = backward};

sb_status add_cross(graph *g, node_list x0, node_list gate, node_list x, node_list *output)
{
    node_list inputs = {0};
    SB_TRY(nodes_append(g->memory, &inputs, x0));
    SB_TRY(nodes_append(g->memory, &inputs, gate));
    SB_TRY(nodes_append(g->memory, &inputs, x));
    return graph_add(g, (node){&CROSS, inputs, x0.width, .floats = 2 * x0.width}, 0, output);
}
