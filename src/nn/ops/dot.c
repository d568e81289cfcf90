/* The dot products of all pairs of vectors, as in DLRM. */
#include "nn/ops/join.h"
#include "nn/ops/ops.h"

typedef struct dot_state {
    indexed_rows *rows;
    gradient_sink *sinks;
    vector_list vectors;
} dot_state;

static vector_list vectors_for(const instruction *i, range rows)
{
    const dot_state *state = i->state;
    for (int64_t k = 0; k < i->input_count; k++) {
        state->rows[k] = operand_rows(&i->inputs[k], rows);
    }
    return state->vectors;
}

static sb_status forward(program *p, const instruction *i, range rows)
{
    program_kernels(p)->interact(as_floats(value_rows(i->output, rows)), vectors_for(i, rows));
    return SB_OK;
}

static sb_status backward(program *p, const instruction *i, range rows)
{
    const dot_state *state = i->state;
    for (int64_t k = 0; k < i->input_count; k++) {
        state->sinks[k] = operand_sink(&i->inputs[k], rows);
    }
    program_kernels(p)->interact_backward(state->sinks, vectors_for(i, rows),
                                          gradient_rows(i->output, rows));
    return SB_OK;
}

static sb_status new_state(bump *memory, int64_t count, dot_state **added)
{
    SB_TRY(BUMP(memory, *added, 1));
    dot_state *state = *added;
    SB_TRY(BUMP(memory, state->rows, count));
    SB_TRY(BUMP(memory, state->sinks, count));
    state->vectors = (vector_list){state->rows, .count = count};
    SB_TRY(BUMP(memory, state->vectors.addresses, count + PAIR_MARGIN + PAIR_MARGIN));
    return BUMP(memory, state->vectors.products, pairs_among(count) + PAIR_MARGIN);
}

static sb_status plan(program *p, const node *n, value **result)
{
    value_list inputs;
    const domain *d = NULL;
    dot_state *state = NULL;
    SB_TRY(program_inputs(p, n, &inputs));
    SB_TRY(program_common_domain(p, inputs, &d));
    for (int64_t k = 0; k < inputs.count; k++) {
        SB_TRY(program_widen(p, &inputs.items[k]));
    }
    SB_TRY(new_state(&p->memory, inputs.count, &state));
    SB_TRY(program_value(p, d, n->width, SB_FP32, true, result));
    return program_add(p, n->operation, inputs, *result, state);
}

static const operation DOT = {plan, .forward = forward, .backward = backward};

sb_status add_dot(graph *g, node_list inputs, node_list *output)
{
    int64_t pairs = pairs_among(inputs.count);
    return graph_add(
        g, (node){&DOT, inputs, pairs, .floats = 2 * pairs, pairs * inputs.items[0]->width}, 0,
        output);
}
