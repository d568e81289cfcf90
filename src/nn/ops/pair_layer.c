/* The first layer of attention. With its weights as four blocks of columns [A B C D],
 *
 *     A q + B k + C (q - k) + D (q * k)  =  (A + C) q  +  (B - C) k  +  D (q * k)
 *
 * so the query's share is multiplied once a sample, the key's once a token, and only the last term
 * once a pair. The gradient of C is that of A less that of B. */
#include "nn/ops/join.h"
#include "nn/ops/ops.h"
#include "nn/ops/product.h"

enum { QUERY, KEY, DIFFERENCE, PRODUCT, TERM_COUNT };

typedef struct pair_layer {
    linear_layer layer;
    attention_inputs inputs;
    range columns[TERM_COUNT]; /* of the weights */
    arena memory;
    sb_matrix folded[DIFFERENCE]; /* A + C and B - C */
    packed_weights packed[TERM_COUNT];
} pair_layer;

static sb_matrix term_of(const pair_layer *l, sb_matrix whole, int term)
{
    return matrix_columns(whole, l->columns[term].begin, range_size(l->columns[term]));
}

static void add_signed(sb_matrix out, sb_matrix a, float sign, sb_matrix b)
{
    for (int64_t row = 0; row < out.rows; row++) {
        for (int64_t i = 0; i < out.columns; i++) {
            matrix_row(out, row)[i] = matrix_row(a, row)[i] + sign * matrix_row(b, row)[i];
        }
    }
}

static sb_status pack(program *p, const node *n)
{
    pair_layer *l = n->settings;
    sb_matrix whole = tensor_weights(l->layer.weight, p->pass->use);
    const float *bias = tensor_weights(l->layer.bias, p->pass->use).data;
    for (int term = QUERY; term <= KEY; term++) {
        SB_TRY(
            matrix_reserve(&l->memory, &l->folded[term], whole.rows, whole.columns / TERM_COUNT));
        add_signed(l->folded[term], term_of(l, whole, term), term == QUERY ? 1 : -1,
                   term_of(l, whole, DIFFERENCE));
        SB_TRY(weights_pack(p, l->folded[term], term == QUERY ? bias : NULL, &l->packed[term]));
    }
    return weights_pack(p, term_of(l, whole, PRODUCT), NULL, &l->packed[PRODUCT]);
}

static void finish(const program *p, const node *n, range floats)
{
    const pair_layer *l = n->settings;
    sb_matrix whole = program_weight_gradient(p, l->layer.weight);
    if (l->layer.weight->offset >= floats.begin && l->layer.weight->offset < floats.end) {
        add_signed(term_of(l, whole, DIFFERENCE), term_of(l, whole, QUERY), -1,
                   term_of(l, whole, KEY));
    }
}

/* Both instructions here read a value of the queries and one of the tokens. */
static run_factors operands_of(const instruction *i, const pair_run *run)
{
    return (run_factors){as_floats(value_rows(i->inputs[QUERY].value, run->row)).data,
                         as_floats(value_rows(i->inputs[KEY].value, run->tokens))};
}

static run_factors gradients_of(const instruction *i, const pair_run *run)
{
    const value *query = i->inputs[QUERY].value;
    return (run_factors){query->gradient ? gradient_rows(query, run->row).data : NULL,
                         gradient_rows(i->inputs[KEY].value, run->tokens)};
}

static sb_status multiply_pairs(program *p, const instruction *i, range tile)
{
    for (pair_run run = {0}; pairs_next_run(i->domain, tile, &run);) {
        program_kernels(p)->multiply_pairs(value_rows(i->output, run.pairs), operands_of(i, &run));
    }
    return SB_OK;
}

static sb_status multiply_pairs_backward(program *p, const instruction *i, range tile)
{
    for (pair_run run = {0}; pairs_next_run(i->domain, tile, &run);) {
        program_kernels(p)->multiply_pairs_backward(
            gradients_of(i, &run), gradient_rows(i->output, run.pairs), operands_of(i, &run));
    }
    return SB_OK;
}

static const operation MULTIPLY_PAIRS = {.forward = multiply_pairs,
                                         .backward = multiply_pairs_backward};

/* The pairs' own share is its state, and no operand: that has the output's gradient. */
static sb_status add_shares(program *p, const instruction *i, range tile)
{
    for (pair_run run = {0}; pairs_next_run(i->domain, tile, &run);) {
        program_kernels(p)->add_shares(value_rows(i->output, run.pairs),
                                       as_floats(value_rows(i->state, run.pairs)),
                                       operands_of(i, &run));
    }
    return SB_OK;
}

static sb_status add_shares_backward(program *p, const instruction *i, range tile)
{
    for (pair_run run = {0}; pairs_next_run(i->domain, tile, &run);) {
        program_kernels(p)->add_shares_backward(gradients_of(i, &run),
                                                typed_gradient_rows(i->output, run.pairs),
                                                value_rows(i->output, run.pairs));
    }
    return SB_OK;
}

static const operation ADD_SHARES = {.forward = add_shares, .backward = add_shares_backward};

static sb_status check_lengths(const program *p, const attention_inputs *of, value_list features,
                               int64_t key)
{
    bag_layout first = bags_of(features.items[0]->domain);
    bag_layout other = bags_of(features.items[key]->domain);
    for (int64_t sample = 0; sample < range_size(p->samples); sample++) {
        int64_t length = range_size(rows_of_bag(first, sample));
        int64_t other_length = range_size(rows_of_bag(other, sample));
        if (length != other_length) {
            return REFUSE("block \"%s\": sample %" PRId64 " has %" PRId64 " id%s of \"%s\" and "
                          "%" PRId64 " of \"%s\"; keys that run side by side need equally many",
                          of->block_name, p->pass->place.first_sample + p->samples.begin + sample,
                          length, plural(length), of->key_names[0], other_length,
                          of->key_names[key]);
        }
    }
    return SB_OK;
}

static sb_status find_pairs(program *p, const attention_inputs *of, const value_list *inputs,
                            const domain **pairs)
{
    const domain *tokens = inputs[KEY].items[0]->domain;
    for (int64_t key = 1; key < inputs[KEY].count; key++) {
        SB_TRY(check_lengths(p, of, inputs[KEY], key));
        SB_TRY(domain_of_both_tokens(&p->domains, tokens, inputs[KEY].items[key]->domain, &tokens));
    }
    const domain *outer = NULL;
    SB_TRY(program_common_domain(p, inputs[QUERY], &outer));
    SB_TRY(domain_with_bags(&p->domains, outer, tokens, &outer));
    return domain_of_pairs(&p->memory, outer, tokens, pairs);
}

static sb_status plan_term(program *p, pair_layer *l, int term, value *input, value *share)
{
    product of_term = {&l->packed[term], l->layer.weight, term == QUERY ? l->layer.bias : NULL,
                       .columns = {&l->columns[term], 1}};
    return program_product(p, of_term, input, share);
}

/* The vectors of the queries or of the keys, joined, and their share of the layer. */
static sb_status plan_side(program *p, const node *n, int term, value_list inputs, const domain *d,
                           value **vectors, value **share)
{
    value *multiplied = NULL;
    SB_TRY(program_join(p, inputs, d, SB_FP32, vectors));
    SB_TRY(program_join(p, inputs, d, p->pass->products->operand_type, &multiplied));
    SB_TRY(program_value(p, d, n->width, SB_FP32, true, share));
    return plan_term(p, n->settings, term, multiplied, *share);
}

static sb_status plan(program *p, const node *n, value **result)
{
    pair_layer *l = n->settings;
    sb_dtype type = p->pass->products->operand_type;
    value_list all;
    SB_TRY(program_inputs(p, n, &all));
    int64_t query_count = l->inputs.query.count;
    const value_list inputs[] = {[QUERY] = {all.items, query_count},
                                 [KEY] = {all.items + query_count, l->inputs.keys.count}};
    const domain *pairs = NULL;
    value *vectors[2];
    value *shares[2];
    SB_TRY(find_pairs(p, &l->inputs, inputs, &pairs));
    SB_TRY(plan_side(p, n, KEY, inputs[KEY], pairs->tokens, &vectors[KEY], &shares[KEY]));
    SB_TRY(plan_side(p, n, QUERY, inputs[QUERY], pairs->outer, &vectors[QUERY], &shares[QUERY]));

    value *products = NULL;
    value *own_share = NULL;
    SB_TRY(program_value(p, pairs, l->inputs.keys.width, type, true, &products));
    SB_TRY(program_value(p, pairs, n->width, type, true, result));
    SB_TRY(BUMP(&p->memory, own_share, 1));
    *own_share = (value){pairs, .gradient = (*result)->gradient};
    SB_TRY(program_buffer(p, pairs, n->width, SB_FP32, &own_share->buffer));
    SB_TRY(program_add(p, &MULTIPLY_PAIRS, (value_list){vectors, 2}, products, NULL));
    SB_TRY(plan_term(p, l, PRODUCT, products, own_share));
    return program_add(p, &ADD_SHARES, (value_list){shares, 2}, *result, own_share);
}

static const operation PAIR_LAYER = {plan, pack, .finish = finish};

static void release(void *settings)
{
    pair_layer *l = settings;
    arena_release(&l->memory);
    for (int term = 0; term < TERM_COUNT; term++) {
        weights_release(&l->packed[term]);
    }
}

sb_status add_pair_layer(graph *g, linear_layer layer, attention_inputs inputs, node_list *output)
{
    pair_layer settings = {layer, .inputs = inputs};
    int64_t dim = inputs.keys.width;
    for (int term = 0; term < TERM_COUNT; term++) {
        settings.columns[term] = (range){term * dim, (term + 1) * dim};
    }
    int64_t width = layer.weight->rows;
    node_list both = {0};
    SB_TRY(nodes_append(g->memory, &both, inputs.query));
    SB_TRY(nodes_append(g->memory, &both, inputs.keys));
    SB_TRY(graph_add(g, (node){&PAIR_LAYER, both, width, &settings, .floats = 2 * (dim + width)},
                     sizeof settings, output));
    return arena_defer(g->memory, release, output->items[0]->settings);
}
