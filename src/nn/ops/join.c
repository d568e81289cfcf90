/* One copy does three things: it joins values, expands their groups to a finer domain, and converts
 * them. Its backward sums over each group's rows. */
#include "nn/ops/join.h"

#include "nn/ops/ops.h"

static sb_status forward(program *p, const instruction *i, range rows)
{
    typed_matrix out = value_rows(i->output, rows);
    int64_t column = 0;
    for (const operand *o = i->inputs; o < i->inputs + i->input_count; o++) {
        typed_matrix to = typed_columns(out, column, value_width(o->value));
        typed_matrix from = buffer_rows(&o->value->buffer, o->index, rows);
        if (to.type == SB_FP32 && from.type == SB_FP32) {
            p->pass->kernels->gather(as_floats(to), as_floats(from), index_from(o->index, rows),
                                     NULL, CACHED);
        } else {
            program_kernels(p)->convert(to, from, index_from(o->index, rows));
        }
        column += to.columns;
    }
    return SB_OK;
}

static sb_status backward(program *p, const instruction *i, range rows)
{
    int64_t first = 0;
    for (const operand *o = i->inputs; i->output->gradient && o < i->inputs + i->input_count; o++) {
        program_sink(p, operand_sink(o, rows),
                     matrix_columns(gradient_rows(i->output, rows), first, value_width(o->value)));
        first += value_width(o->value);
    }
    return SB_OK;
}

static sb_status plan(program *p, const node *n, value **result)
{
    value_list inputs;
    const domain *d = NULL;
    SB_TRY(program_inputs(p, n, &inputs));
    SB_TRY(program_common_domain(p, inputs, &d));
    return program_join(p, inputs, d, SB_FP32, result);
}

static const operation JOIN = {plan, .forward = forward, .backward = backward};

sb_status add_join(graph *g, node_list inputs, node_list *output)
{
    return graph_add(g, (node){&JOIN, inputs, inputs.width, .floats = 2 * inputs.width}, 0, output);
}

static bool joins_the_same(const instruction *join, value_list values, const domain *d)
{
    bool is_same = join->domain == d && join->input_count == values.count;
    for (int64_t i = 0; is_same && i < values.count; i++) {
        is_same = join->inputs[i].value == values.items[i];
    }
    return is_same;
}

/* A value that has the wanted rows and columns: in this type if there is such a one, and else in
 * one that has lost no digits. Or NULL. */
static value *find_joined(value_list values, const domain *d, sb_dtype type)
{
    value *first = values.items[0];
    bool lies_so = values.count == 1 && buffer_lies_in(&first->buffer, d);
    value *found = lies_so ? first : NULL;
    for (const instruction *join = first->joins; join; join = join->earlier_join) {
        sb_dtype has = join->output->buffer.matrix.type;
        if ((has == type || (!found && has == SB_FP32)) && joins_the_same(join, values, d)) {
            found = join->output;
        }
    }
    return found;
}

static sb_status add_instruction(program *p, const operation *op, value_list values, value *output)
{
    SB_TRY(program_add(p, op, values, output, NULL));
    p->last->earlier_join = values.items[0]->joins;
    values.items[0]->joins = p->last;
    return SB_OK;
}

static const operation CONVERSION = {.forward = forward};

/* A copy in another type shares the original's gradient, and so has no backward. An original of
 * another type is the program's own. */
static sb_status convert(program *p, value *original, sb_dtype type, value **copy)
{
    value_list just_it = {&original, 1};
    *copy = original->buffer.matrix.type == type ? original
                                                 : find_joined(just_it, original->domain, type);
    if ((*copy)->buffer.matrix.type == type) {
        return SB_OK;
    }
    SB_TRY(program_value(p, original->domain, value_width(original), type, false, copy));
    (*copy)->gradient = original->gradient;
    return add_instruction(p, &CONVERSION, just_it, *copy);
}

sb_status program_join(program *p, value_list values, const domain *d, sb_dtype type,
                       value **joined)
{
    value *found = find_joined(values, d, type);
    if (found && (found->buffer.is_own || found->buffer.matrix.type == type)) {
        return convert(p, found, type, joined);
    }
    int64_t width = 0;
    for (int64_t i = 0; i < values.count; i++) {
        width += value_width(values.items[i]);
    }
    value *output = NULL;
    SB_TRY(program_value(p, d, width, type, values_have_gradient(values), &output));
    SB_TRY(add_instruction(p, &JOIN, values, output));
    *joined = output;
    return SB_OK;
}

sb_status program_widen(program *p, value **v)
{
    return convert(p, *v, SB_FP32, v);
}
