/* What operations build a program from: domains, values and instructions. */
#include "nn/program.h"

sb_status program_inputs(program *p, const node *n, value_list *inputs)
{
    inputs->count = n->inputs.count;
    SB_TRY(BUMP(&p->memory, inputs->items, inputs->count));
    for (int64_t i = 0; i < inputs->count; i++) {
        inputs->items[i] = p->values[n->inputs.items[i]->number];
    }
    return SB_OK;
}

/* An input with no domain yet is a feature with shared bags, or else dense columns. */
sb_status program_domain(program *p, value *v, const domain **found)
{
    if (!v->domain) {
        const buffer *b = &v->buffer;
        SB_TRY(b->row_of_sample ? domain_of_bags(&p->domains, b->row_of_sample, &v->domain)
                                : domain_of_numbers(&p->domains, as_floats(b->matrix), &v->domain));
    }
    *found = v->domain;
    return SB_OK;
}

/* One value that is known to be of the samples spares the search for the others' groups. */
sb_status program_common_domain(program *p, value_list values, const domain **found)
{
    *found = &p->domains.samples;
    for (int64_t i = 0; i < values.count; i++) {
        if (values.items[i]->domain == *found) {
            return SB_OK;
        }
    }
    SB_TRY(program_domain(p, values.items[0], found));
    for (int64_t i = 1; i < values.count && is_grouped(*found); i++) {
        const domain *next = NULL;
        SB_TRY(program_domain(p, values.items[i], &next));
        SB_TRY(domain_of_both(&p->domains, *found, next, INT64_MAX, found));
    }
    return SB_OK;
}

void program_make_bf16(const program *p, typed_matrix *m)
{
    m->type = SB_BF16;
    typed_clear_extra_columns(*m, program_padded(p, m->rows));
}

sb_status program_matrix(program *p, int64_t rows, int64_t columns, sb_dtype type, typed_matrix *m)
{
    int64_t stride =
        p->pass->products->padding > 1 ? program_padded(p, columns) : whole_lines(columns);
    char *data = NULL;
    SB_TRY(BUMP(&p->memory, data, typed_bytes(type, program_padded(p, rows) * stride)));
    *m = (typed_matrix){data, rows, columns, stride, SB_FP32};
    if (type == SB_BF16) {
        program_make_bf16(p, m);
    }
    return SB_OK;
}

static sb_status new_buffer(program *p, const domain *d, int64_t width, sb_dtype type, buffer *b)
{
    *b = (buffer){.row_of_sample = d->row_of_sample, .has_one_block = !is_grouped(d), true};
    return program_matrix(p, b->has_one_block ? p->block_rows : d->row_count, width, type,
                          &b->matrix);
}

sb_status program_gradient(program *p, buffer where, gradient **added)
{
    SB_TRY(BUMP(&p->memory, *added, 1));
    **added = (gradient){where, .next = p->gradients};
    p->gradients = *added;
    return SB_OK;
}

sb_status program_value(program *p, const domain *d, int64_t width, sb_dtype type,
                        bool has_gradient, value **added)
{
    SB_TRY(BUMP(&p->memory, *added, 1));
    **added = (value){.domain = d};
    SB_TRY(new_buffer(p, d, width, type, &(*added)->buffer));
    if (!has_gradient || !program_goes_back(p)) {
        return SB_OK;
    }
    buffer of_gradient;
    SB_TRY(new_buffer(p, d, width, SB_FP32, &of_gradient));
    return program_gradient(p, of_gradient, &(*added)->gradient);
}

/* A group reads the row of its first sample. */
static sb_status index_into(program *p, const buffer *b, const domain *reader,
                            const uint32_t **index)
{
    *index = b->row_of_sample == reader->row_of_sample ? NULL : b->row_of_sample;
    if (b->row_of_sample == reader->row_of_sample || !is_grouped(reader)) {
        return SB_OK;
    }
    uint32_t *rows = NULL;
    SB_TRY(BUMP(&p->memory, rows, reader->row_count));
    for (int64_t row = 0; row < reader->row_count; row++) {
        rows[row] = (uint32_t)index_at(b->row_of_sample, reader->first_sample[row]);
    }
    *index = rows;
    return SB_OK;
}

sb_status program_add(program *p, const operation *op, value_list inputs, value *output,
                      void *state)
{
    instruction *added = NULL;
    SB_TRY(BUMP(&p->memory, added, 1));
    *added = (instruction){op,    output->domain,     .input_count = inputs.count, .output = output,
                           state, .previous = p->last};
    SB_TRY(BUMP(&p->memory, added->inputs, inputs.count));
    for (int64_t i = 0; i < inputs.count; i++) {
        operand *o = &added->inputs[i];
        *o = (operand){.value = inputs.items[i]};
        SB_TRY(index_into(p, &o->value->buffer, added->domain, &o->index));
        const gradient *g = o->value->gradient;
        if (g && g->buffer.row_of_sample == o->value->buffer.row_of_sample) {
            o->gradient_index = o->index;
        } else if (g) {
            SB_TRY(index_into(p, &g->buffer, added->domain, &o->gradient_index));
        }
    }
    *(p->last ? &p->last->next : &p->first) = added;
    p->last = added;
    return SB_OK;
}

void program_sink(const program *p, gradient_sink sink, sb_matrix given)
{
    if (sink.adds) {
        p->pass->kernels->scatter_add(sink.rows.matrix, given, sink.rows.index);
    } else if (sink.rows.matrix.data) {
        p->pass->kernels->gather(sink.rows.matrix, given, NULL, NULL, CACHED);
    }
}
