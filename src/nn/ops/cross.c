/* The elementwise part of a cross layer: x0 * gate + x. */
#include "nn/ops/join.h"
#include "nn/ops/ops.h"

enum { X0, GATE, X };

/* x is no operand: its gradient is x0's, or the output's own. */
static sb_matrix rows_of_x(const instruction *i, range rows)
{
    return as_floats(value_rows(i->state, rows));
}

static sb_status forward(program *p, const instruction *i, range rows)
{
    program_kernels(p)->cross(as_floats(value_rows(i->output, rows)),
                              as_floats(value_rows(i->inputs[X0].value, rows)),
                              value_rows(i->inputs[GATE].value, rows), rows_of_x(i, rows));
    return SB_OK;
}

static sb_status backward(program *p, const instruction *i, range rows)
{
    const value *x0 = i->inputs[X0].value;
    const value *gate = i->inputs[GATE].value;
    cross_gradients to = {operand_sink(&i->inputs[X0], rows), typed_gradient_rows(gate, rows),
                          .x_is_x0 = i->state == x0};
    program_kernels(p)->cross_backward(to, gradient_rows(i->output, rows),
                                       as_floats(value_rows(x0, rows)), value_rows(gate, rows));
    return SB_OK;
}

/* All layers have x0's domain. They share one gradient, to which each gate adds on the way back. */
static sb_status plan(program *p, const node *n, value **result)
{
    value_list inputs;
    SB_TRY(program_inputs(p, n, &inputs));
    value **v = inputs.items;
    const domain *d = NULL;
    bool is_first = v[X] == v[X0];
    SB_TRY(program_common_domain(p, inputs, &d));
    for (int k = X0; k <= GATE; k++) {
        SB_TRY(program_join(p, (value_list){&v[k], 1}, d, v[k]->buffer.matrix.type, &v[k]));
    }
    SB_TRY(program_value(p, d, n->width, SB_FP32, is_first, result));
    if (!is_first) {
        assert(v[X]->domain == d);
        (*result)->gradient = v[X]->gradient;
    }
    SB_TRY(program_add(p, n->operation, (value_list){v, X}, *result, v[is_first ? X0 : X]));
    p->last->inputs[GATE].can_write_bf16 = true;
    return SB_OK;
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
