/* The sum of experts' outputs, each times its share: the softmax of a gate's logits. */
#include "nn/ops/join.h"
#include "nn/ops/ops.h"

/* The experts are the inputs after the gate. */
enum { GATE, FIRST_EXPERT };

/* Room for the kernels' arguments, with an item for each expert. */
typedef struct mix_state {
    typed_matrix *experts;
    gradient_sink *sinks;
} mix_state;

static mixture mixture_of(const instruction *i, range rows)
{
    const mix_state *state = i->state;
    for (int64_t k = FIRST_EXPERT; k < i->input_count; k++) {
        state->experts[k - FIRST_EXPERT] = value_rows(i->inputs[k].value, rows);
    }
    return (mixture){as_floats(value_rows(i->inputs[GATE].value, rows)), state->experts};
}

static sb_status forward(program *p, const instruction *i, range rows)
{
    program_kernels(p)->mix(as_floats(value_rows(i->output, rows)), mixture_of(i, rows));
    return SB_OK;
}

static sb_status backward(program *p, const instruction *i, range rows)
{
    const mix_state *state = i->state;
    for (int64_t k = FIRST_EXPERT; k < i->input_count; k++) {
        state->sinks[k - FIRST_EXPERT] = operand_sink(&i->inputs[k], rows);
    }
    program_kernels(p)->mix_backward(gradient_rows(i->inputs[GATE].value, rows), state->sinks,
                                     gradient_rows(i->output, rows), mixture_of(i, rows));
    return SB_OK;
}

/* The inputs mostly lie in one domain already. After dropout, only the gate has groups. */
static sb_status plan(program *p, const node *n, value **result)
{
    value_list inputs;
    const domain *d = NULL;
    mix_state *state = NULL;
    SB_TRY(program_inputs(p, n, &inputs));
    SB_TRY(program_common_domain(p, inputs, &d));
    for (value **v = inputs.items; v < inputs.items + inputs.count; v++) {
        SB_TRY(program_join(p, (value_list){v, 1}, d, (*v)->buffer.matrix.type, v));
    }
    SB_TRY(BUMP(&p->memory, state, 1));
    SB_TRY(BUMP(&p->memory, state->experts, inputs.count - FIRST_EXPERT));
    SB_TRY(BUMP(&p->memory, state->sinks, inputs.count - FIRST_EXPERT));
    SB_TRY(program_value(p, d, n->width, SB_FP32, true, result));
    return program_add(p, n->operation, inputs, *result, state);
}

static const operation MIX = {plan, .forward = forward, .backward = backward};

sb_status add_mix(graph *g, node_list gate, node_list experts, node_list *output)
{
    node_list inputs = {0};
    int64_t width = experts.items[0]->width;
    SB_TRY(nodes_append(g->memory, &inputs, gate));
    SB_TRY(nodes_append(g->memory, &inputs, experts));
    return graph_add(g, (node){&MIX, inputs, width, .floats = 2 * width, .products = experts.width},
                     0, output);
}
