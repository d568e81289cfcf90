/* Dropout. Its masks depend only on the seed, the step, the layer and a sample's position in the
 * global batch, so they are the same for any ranks, threads and groups. The backward pass draws a
 * mask again, so that none is stored. */
#include "nn/ops/join.h"
#include "nn/ops/ops.h"

typedef struct dropout {
    double rate;
    int64_t layer; /* counts the graph's dropouts */
} dropout;

static sb_status apply(const program *p, const instruction *i, range rows, typed_matrix to)
{
    const dropout *d = i->state;
    dropout_mask mask = {d->rate, random_bits(p->pass->dropout_stream, (uint64_t)d->layer),
                         p->pass->place.first_sample + p->samples.begin + rows.begin};
    program_kernels(p)->drop_out(to, mask);
    return SB_OK;
}

static sb_status forward(program *p, const instruction *i, range rows)
{
    return apply(p, i, rows, value_rows(i->output, rows));
}

static sb_status backward(program *p, const instruction *i, range rows)
{
    return apply(p, i, rows, typed_gradient_rows(i->output, rows));
}

/* The ReLU before it finds its mask in the changed values, and so also masks the dropped elements,
 * whose gradient is zero anyway. */
static sb_status plan(program *p, const node *n, value **result)
{
    value *input = p->values[n->inputs.items[0]->number];
    *result = input;
    if (!program_goes_back(p)) {
        return SB_OK;
    }
    SB_TRY(program_join(p, (value_list){&input, 1}, &p->domains.samples, input->buffer.matrix.type,
                        result));
    return program_add(p, n->operation, (value_list){0}, *result, n->settings);
}

static const operation DROPOUT = {plan, .forward = forward, .backward = backward};

sb_status add_dropout(graph *g, double rate, node_list input, node_list *output)
{
    dropout settings = {rate, g->dropout_count++};
    return graph_add(g, (node){&DROPOUT, input, input.width, .settings = &settings},
                     sizeof settings, output);
}
