/* The dot products of all pairs of vectors, as in DLRM.
 *
 * If runs of samples share some of the vectors, the pairs among those are computed once for each
 * group. The output is then in two slices: with the shared vectors put last, their pairs are the
 * end of the list of all pairs. */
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

/* All pairs but those among the last `shared_count` vectors. */
static sb_status add_pairs(program *p, const node *n, value_list vectors, int64_t shared_count,
                           const domain *d, value **pairs)
{
    int64_t count = vectors.count;
    dot_state *state = NULL;
    for (int64_t k = 0; k < count; k++) {
        SB_TRY(program_widen(p, &vectors.items[k]));
    }
    SB_TRY(BUMP(&p->memory, state, 1));
    SB_TRY(BUMP(&p->memory, state->rows, count));
    SB_TRY(BUMP(&p->memory, state->sinks, count));
    state->vectors = (vector_list){state->rows, count, .shared_count = shared_count};
    SB_TRY(BUMP(&p->memory, state->vectors.addresses, count + PAIR_MARGIN + PAIR_MARGIN));
    SB_TRY(BUMP(&p->memory, state->vectors.products, pairs_among(count) + PAIR_MARGIN));
    int64_t width = pairs_among(count) - pairs_among(shared_count);
    SB_TRY(program_value(p, d, width, SB_FP32, true, pairs));
    return program_add(p, n->operation, vectors, *pairs, state);
}

/* Slices must save a share of all pairs, and on top of that as many pairs as some rows have, to pay
 * for the weights that their readers then pack. */
enum { LEAST_SAVED_SHARE = 16, LEAST_SAVED_ROWS = 16 };

/* The shared vectors, as a list of all the inputs' positions that ends with theirs. */
typedef struct sharing {
    int64_t *order;
    int64_t count;
    const domain *domain;
} sharing;

/* Whether most samples have the row of the one before. Unlike a search, that costs next to nothing
 * on a batch with nothing to share. */
static bool comes_in_runs(const value *v, int64_t sample_count)
{
    const uint32_t *rows = v->buffer.row_of_sample;
    int32_t changes = 0;
    for (int64_t sample = 1; rows && sample < sample_count; sample++) {
        changes += rows[sample] != rows[sample - 1];
    }
    return rows && changes < sample_count / 2;
}

/* Takes each vector that saves more pairs than the groups that it adds would cost. */
static sb_status find_sharing(program *p, value_list inputs, int64_t rows, sharing *s)
{
    int64_t other_count = 0;
    SB_TRY(BUMP(&p->memory, s->order, inputs.count));
    for (int64_t k = 0; k < inputs.count; k++) {
        const domain *d = &p->domains.samples;
        if (comes_in_runs(inputs.items[k], d->row_count)) {
            SB_TRY(program_domain(p, inputs.items[k], &d));
        }
        if (d->row_count < rows && s->count > 0) {
            int64_t saved = pairs_among(s->count) * (rows - s->domain->row_count);
            int64_t most = rows - 1 - saved / pairs_among(s->count + 1);
            SB_TRY(domain_of_both(&p->domains, s->domain, d, most, &d));
        }
        if (d->row_count < rows) {
            s->order[inputs.count - ++s->count] = k;
            s->domain = d;
        } else {
            s->order[other_count++] = k;
        }
    }
    return SB_OK;
}

/* The node's columns for the pairs whose first vector is in a range of the new order. */
static sb_status list_columns(program *p, const int64_t *order, int64_t count, range firsts,
                              value_slice *s)
{
    SB_TRY(BUMP(&p->memory, s->columns.items, value_width(s->value)));
    s->columns.count = 0;
    for (int64_t a = firsts.begin; a < firsts.end; a++) {
        for (int64_t b = a + 1; b < count; b++) {
            int64_t column = pairs_of(min64(order[a], order[b]), count) + max64(order[a], order[b]);
            columns_append(&s->columns, (range){column, column + 1});
        }
    }
    return SB_OK;
}

static sb_status add_slices(program *p, const node *n, value_list inputs, const domain *d,
                            const sharing *s, value **result)
{
    int64_t own_count = inputs.count - s->count;
    value_list ordered = {.count = inputs.count};
    value_slice *slices = NULL;
    SB_TRY(BUMP(&p->memory, ordered.items, inputs.count));
    SB_TRY(BUMP(&p->memory, slices, 2));
    for (int64_t k = 0; k < inputs.count; k++) {
        ordered.items[k] = inputs.items[s->order[k]];
    }
    value_list shared = {ordered.items + own_count, s->count};
    SB_TRY(add_pairs(p, n, ordered, s->count, d, &slices[0].value));
    SB_TRY(add_pairs(p, n, shared, 0, s->domain, &slices[1].value));
    SB_TRY(list_columns(p, s->order, inputs.count, (range){0, own_count}, &slices[0]));
    SB_TRY(list_columns(p, s->order, inputs.count, (range){own_count, inputs.count}, &slices[1]));
    SB_TRY(BUMP(&p->memory, *result, 1));
    **result = (value){.slices = {slices, 2}};
    return SB_OK;
}

static sb_status plan(program *p, const node *n, value **result)
{
    value_list inputs;
    const domain *d = NULL;
    sharing s = {0};
    SB_TRY(program_inputs(p, n, &inputs));
    SB_TRY(program_common_domain(p, inputs, &d));
    bool may_slice = !n->is_read_whole && !p->pass->keeps_layers_whole;
    if (may_slice && p->domains.most_groups > 0 && d->row_count > LEAST_SAVED_ROWS) {
        SB_TRY(find_sharing(p, inputs, d->row_count, &s));
    }
    bool pays = s.count > 0 && pairs_among(s.count) * (d->row_count - s.domain->row_count) >
                                   n->width * (d->row_count / LEAST_SAVED_SHARE + LEAST_SAVED_ROWS);
    return pays ? add_slices(p, n, inputs, d, &s, result) : add_pairs(p, n, inputs, 0, d, result);
}

static const operation DOT = {plan, .forward = forward, .backward = backward};

sb_status add_dot(graph *g, node_list inputs, node_list *output)
{
    int64_t pairs = pairs_among(inputs.count);
    return graph_add(g,
                     (node){&DOT, inputs, pairs, .floats = 2 * pairs,
                            pairs * inputs.items[0]->width, .gives_slices = true},
                     0, output);
}
