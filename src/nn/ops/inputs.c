/* The graph's inputs, which are read where the caller has them.
 *
 * Samples of several programs may share a bag. So only the first program writes such a feature's
 * gradient in place, and the others each have rows of their own, which are added later. */
#include "nn/ops/inputs.h"

#include "nn/ops/ops.h"

static buffer rows_of_samples(const program *p, sb_matrix all, const uint32_t *inverse)
{
    return inverse ? (buffer){as_typed(all), .row_of_sample = inverse + p->samples.begin}
                   : (buffer){.matrix = as_typed(matrix_rows(all, p->samples))};
}

static sb_status new_input(program *p, buffer where, bool may_have_groups, value **added)
{
    SB_TRY(BUMP(&p->memory, *added, 1));
    bool is_searched = may_have_groups && p->domains.most_groups > 0;
    **added = (value){is_searched ? NULL : &p->domains.samples, .buffer = where};
    return SB_OK;
}

static bool writes_in_place(const program *p, const feature_rows *f)
{
    return !f->inverse || (p->samples.begin == 0 && !p->pass->keeps_samples_apart);
}

static sb_status plan_feature(program *p, const node *n, value **result)
{
    const feature_rows *f = &p->pass->features[n->number];
    SB_TRY(new_input(p, rows_of_samples(p, f->vectors.value, f->inverse), f->inverse, result));
    if (!program_goes_back(p)) {
        return SB_OK;
    }
    if (writes_in_place(p, f)) {
        return program_gradient(p, rows_of_samples(p, f->vectors.gradient, f->inverse),
                                &(*result)->gradient);
    }
    const domain *d = NULL;
    SB_TRY(program_domain(p, *result, &d));
    buffer own = {.row_of_sample = d->row_of_sample};
    SB_TRY(program_matrix(p, d->row_count, n->width, SB_FP32, &own.matrix));
    return program_gradient(p, own, &(*result)->gradient);
}

/* Bags that samples share stay shared, whether or not groups pay, since they may be long. */
static sb_status find_tokens(program *p, const feature_rows *f, const domain **tokens)
{
    const domain *bags = &p->domains.samples;
    bag_layout own = {.offsets = f->offsets};
    if (f->inverse) {
        own.bag_of_sample = f->inverse + p->samples.begin;
        SB_TRY(p->pass->keeps_samples_apart ? SB_OK
                                            : domain_of_all_groups(&p->domains, own.bag_of_sample,
                                                                   own.bag_of_sample, &bags));
    } else if (f->offsets) {
        own.offsets += p->samples.begin;
    }
    return domain_of_tokens(&p->memory, bags, own, tokens);
}

static buffer rows_of_tokens(const program *p, const feature_rows *f, sb_matrix all,
                             const domain *tokens)
{
    if (f->inverse) {
        return (buffer){as_typed(all), f->inverse + p->samples.begin, .offsets = f->offsets};
    }
    int64_t first = f->offsets ? f->offsets[p->samples.begin] : 0;
    return (buffer){as_typed(matrix_rows(all, (range){first, first + tokens->row_count})),
                    .offsets = tokens->offsets};
}

static sb_status plan_unpooled_feature(program *p, const node *n, value **result)
{
    const feature_rows *f = &p->pass->features[n->number];
    assert(f->offsets || p->pass->is_only_planned);
    SB_TRY(new_input(p, (buffer){0}, false, result));
    value *v = *result;
    SB_TRY(find_tokens(p, f, &v->domain));
    v->buffer = rows_of_tokens(p, f, f->vectors.value, v->domain);
    if (!program_goes_back(p)) {
        return SB_OK;
    }
    buffer where = rows_of_tokens(p, f, f->vectors.gradient, v->domain);
    SB_TRY(writes_in_place(p, f) ? SB_OK : program_buffer(p, v->domain, n->width, SB_FP32, &where));
    return program_gradient(p, where, &v->gradient);
}

static void clip(sb_matrix m, float most)
{
    for (int64_t row = 0; row < m.rows; row++) {
        float *values = matrix_row(m, row);
        for (int64_t i = 0; i < m.columns; i++) {
            float capped = values[i] > most ? most : values[i];
            values[i] = capped < -most ? -most : capped;
        }
    }
}

static range rows_of_feature(const int64_t *offsets, int64_t bag)
{
    return offsets ? (range){offsets[bag], offsets[bag + 1]} : (range){bag, bag + 1};
}

static void add_own_rows(const program *p, const feature_rows *f, const value *v, sb_matrix own)
{
    const domain *bags = is_of_tokens(v->domain) ? v->domain->outer : v->domain;
    for (int64_t row = 0; row < bags->row_count; row++) {
        int64_t bag = v->buffer.row_of_sample[index_at(bags->first_sample, row)];
        p->pass->kernels->scatter_add(
            matrix_rows(f->vectors.gradient, rows_of_feature(f->offsets, bag)),
            matrix_rows(own, rows_of_feature(v->domain->offsets, row)), NULL);
    }
}

void feature_collect_gradient(const program *programs, int64_t count, int64_t feature, float most)
{
    const feature_rows *f = &programs->pass->features[feature];
    if (!writes_in_place(programs, f)) {
        matrix_clear(f->vectors.gradient);
    }
    for (const program *p = programs; p < programs + count; p++) {
        const value *v = p->values[feature];
        sb_matrix written = as_floats(v->gradient->buffer.matrix);
        if (most > 0) {
            clip(written, most);
        }
        if (!writes_in_place(p, f)) {
            add_own_rows(p, f, v, written);
        }
    }
}

static const operation FEATURE = {.plan = plan_feature};
static const operation UNPOOLED_FEATURE = {.plan = plan_unpooled_feature};

sb_status add_feature(graph *g, int64_t dim, bool is_unpooled, node_list *output)
{
    assert(g->feature_count == g->node_count);
    g->feature_count++;
    return graph_add(g,
                     (node){is_unpooled ? &UNPOOLED_FEATURE : &FEATURE, .width = dim,
                            .is_unpooled = is_unpooled},
                     0, output);
}

static sb_status plan_dense_columns(program *p, const node *n, value **result)
{
    const range *columns = n->settings;
    sb_matrix numbers = matrix_columns(p->pass->samples->dense, columns->begin, n->width);
    return new_input(p, rows_of_samples(p, numbers, NULL), !p->pass->is_only_planned, result);
}

static const operation DENSE_COLUMNS = {.plan = plan_dense_columns};

sb_status add_dense_columns(graph *g, range columns, node_list *output)
{
    return graph_add(g, (node){&DENSE_COLUMNS, .width = range_size(columns), .settings = &columns},
                     sizeof columns, output);
}
