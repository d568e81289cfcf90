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

sb_status program_buffer(program *p, const domain *d, int64_t width, sb_dtype type, buffer *b)
{
    int64_t rows = d->row_count;
    *b = (buffer){.row_of_sample = d->row_of_sample, .is_own = true};
    if (is_of_pairs(d)) {
        b->first_row = &p->tile.begin;
        rows = p->tile_rows;
    } else if (is_of_tokens(d)) {
        b->row_of_sample = d->outer->row_of_sample;
        b->offsets = d->offsets;
    } else if (!is_grouped(d)) {
        b->first_row = &p->block.begin;
        rows = p->block_rows;
    }
    return program_matrix(p, rows, width, type, &b->matrix);
}

int64_t program_most_pairs(const program *p, const domain *pairs)
{
    int64_t count = pairs->outer->row_count;
    int64_t at_once = is_grouped(pairs->outer) ? count : p->block_rows;
    int64_t most = 0;
    for (int64_t first = 0; first < count; first += at_once) {
        range rows = {first, min64(first + at_once, count)};
        most = max64(most, range_size(jagged_rows(pairs, rows)));
    }
    return most;
}

/* The pairs that are kept, and after them a tile for the others. */
static sb_status buffer_of_pairs(program *p, const domain *d, int64_t width, sb_dtype type,
                                 buffer *b)
{
    int64_t rows = min64(program_most_pairs(p, d), p->kept_pairs + p->tile_rows);
    *b = (buffer){.first_row = &p->first_kept_pair, .is_own = true};
    return program_matrix(p, rows, width, type, &b->matrix);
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
    SB_TRY(
        (is_of_pairs(d) ? buffer_of_pairs : program_buffer)(p, d, width, type, &(*added)->buffer));
    if (!has_gradient || !program_goes_back(p)) {
        return SB_OK;
    }
    buffer of_gradient;
    SB_TRY(program_buffer(p, d, width, SB_FP32, &of_gradient));
    return program_gradient(p, of_gradient, &(*added)->gradient);
}

/* A group reads the row of its first sample. */
static sb_status index_into(program *p, const buffer *b, const domain *reader,
                            const uint32_t **index)
{
    *index = NULL;
    if (buffer_lies_in(b, reader)) {
        return SB_OK;
    }
    if (is_of_tokens(reader)) {
        return index_of_tokens(&p->memory, reader, (bag_layout){b->row_of_sample, b->offsets},
                               index);
    }
    if (!is_grouped(reader)) {
        *index = b->row_of_sample;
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

static sb_status make_operand(program *p, value *v, const domain *reader, operand *o)
{
    bool has_tokens = v->domain && is_of_tokens(v->domain);
    *o = (operand){v, .is_read_by_runs = is_of_pairs(reader) ? v->domain != reader
                                                             : has_tokens && !is_of_tokens(reader)};
    if (o->is_read_by_runs) {
        return SB_OK;
    }
    SB_TRY(index_into(p, &v->buffer, reader, &o->index));
    o->gradient_index = v->gradient ? o->index : NULL;
    return v->gradient && v->gradient->buffer.row_of_sample != v->buffer.row_of_sample
               ? index_into(p, &v->gradient->buffer, reader, &o->gradient_index)
               : SB_OK;
}

sb_status program_add(program *p, const operation *op, value_list inputs, value *output,
                      void *state)
{
    instruction *added = NULL;
    SB_TRY(BUMP(&p->memory, added, 1));
    *added = (instruction){op,
                           output->domain,
                           .input_count = inputs.count,
                           .output = output,
                           state,
                           .number = p->last ? p->last->number + 1 : 0,
                           .previous = p->last};
    SB_TRY(BUMP(&p->memory, added->inputs, inputs.count));
    for (int64_t i = 0; i < inputs.count; i++) {
        SB_TRY(make_operand(p, inputs.items[i], added->domain, &added->inputs[i]));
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
