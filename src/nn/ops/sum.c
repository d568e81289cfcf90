/* The sum of the shares of a layer that was split by domain. */
#include "nn/ops/sum.h"

typedef struct sum_state {
    bool relu;
    indexed_rows *terms;
} sum_state;

static sb_status forward(program *p, const instruction *i, range rows)
{
    const sum_state *state = i->state;
    for (int64_t k = 0; k < i->input_count; k++) {
        state->terms[k] = operand_rows(&i->inputs[k], rows);
    }
    program_kernels(p)->add_rows(value_rows(i->output, rows), state->terms, i->input_count,
                                 state->relu);
    return SB_OK;
}

static sb_status backward(program *p, const instruction *i, range rows)
{
    sb_matrix given = gradient_rows(i->output, rows);
    if (((const sum_state *)i->state)->relu) {
        program_kernels(p)->deactivate(as_typed(given), as_typed(given),
                                       value_rows(i->output, rows), NULL);
    }
    for (int64_t k = 0; k < i->input_count; k++) {
        program_sink(p, operand_sink(&i->inputs[k], rows), given);
    }
    return SB_OK;
}

static const operation SUM = {.forward = forward, .backward = backward};

sb_status program_sum(program *p, value_list terms, bool relu, value *output)
{
    sum_state *state = NULL;
    SB_TRY(BUMP(&p->memory, state, 1));
    state->relu = relu;
    SB_TRY(BUMP(&p->memory, state->terms, terms.count));
    return program_add(p, &SUM, terms, output, state);
}
