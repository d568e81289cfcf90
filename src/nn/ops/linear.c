/* A linear layer over joined inputs. Where some of them have few groups, it is split: each part is
 * multiplied in its own domain by its columns of the weights, and the shares are added up.
 *
 * Whole weights are packed once for all programs. A part depends on a program's samples, so each
 * program packs its own, and keeps it for as long as the weights and the columns stay. */
#include "nn/ops/join.h"
#include "nn/ops/ops.h"
#include "nn/ops/product.h"
#include "nn/ops/split.h"
#include "nn/ops/sum.h"

typedef struct linear {
    linear_layer layer;
    packed_weights packed;
} linear;

typedef struct kept_part {
    int64_t packing; /* the pass's, when it was packed */
    range *columns;
    int64_t range_count;
    sb_matrix weights;
    packed_weights packed;
} kept_part;

static const float *values_of(const dense_tensor *bias)
{
    return bias ? bias->parameters.weights.data : NULL;
}

static sb_status pack(program *p, const node *n)
{
    linear *l = n->settings;
    return weights_pack(p, l->layer.weight->parameters.weights, values_of(l->layer.bias),
                        &l->packed);
}

static sb_status find_kept_parts(program *p, const node *n, kept_part **parts)
{
    *parts = p->kept[n->number];
    if (!*parts) {
        SB_TRY(RESERVE(&p->kept_memory, *parts, MAX_PARTS));
        for (int part = 0; part < MAX_PARTS; part++) {
            SB_TRY(arena_defer(&p->kept_memory, weights_release, &(*parts)[part].packed));
        }
        p->kept[n->number] = *parts;
    }
    return SB_OK;
}

static sb_status pack_part(program *p, const product *part, int64_t width, kept_part *kept)
{
    column_list columns = part->columns;
    size_t bytes = (size_t)columns.count * sizeof *columns.items;
    if (kept->packing == p->pass->packing && kept->range_count == columns.count &&
        memcmp(kept->columns, columns.items, bytes) == 0) {
        return SB_OK;
    }
    sb_matrix whole = part->weight->parameters.weights;
    kept->range_count = 0;
    SB_TRY(RESERVE(&p->kept_memory, kept->columns, columns.count));
    SB_TRY(matrix_reserve(&p->kept_memory, &kept->weights, whole.rows, width));
    int64_t first = 0;
    for (const range *c = columns.items; c < columns.items + columns.count; c++) {
        p->pass->kernels->gather(matrix_columns(kept->weights, first, range_size(*c)),
                                 matrix_columns(whole, c->begin, range_size(*c)), NULL, NULL,
                                 CACHED);
        first += range_size(*c);
    }
    SB_TRY(weights_pack(p, kept->weights, values_of(part->bias), &kept->packed));
    memcpy(kept->columns, columns.items, bytes);
    kept->range_count = columns.count;
    kept->packing = p->pass->packing;
    return SB_OK;
}

/* Lists a part's inputs, and their columns, with neighbours as one range. */
static sb_status list_part(program *p, value_list inputs, const split *s, int64_t part,
                           value_list *members, column_list *columns)
{
    range *ranges = NULL;
    SB_TRY(BUMP(&p->memory, members->items, inputs.count));
    SB_TRY(BUMP(&p->memory, ranges, inputs.count));
    *columns = (column_list){ranges, 0};
    members->count = 0;
    for (int64_t i = 0, first = 0; i < inputs.count; first += value_width(inputs.items[i++])) {
        if (s->part_of_input[i] == part) {
            if (i == 0 || s->part_of_input[i - 1] != part) {
                ranges[columns->count++].begin = first;
            }
            ranges[columns->count - 1].end = first + value_width(inputs.items[i]);
            members->items[members->count++] = inputs.items[i];
        }
    }
    return SB_OK;
}

/* The first part, which has groups, adds the bias. */
static sb_status plan_part(program *p, const node *n, value_list inputs, const split *s,
                           int64_t number, value **share)
{
    const linear_layer *layer = &((const linear *)n->settings)->layer;
    const domain *d = s->domains[number];
    kept_part *kept = NULL;
    value_list members;
    value *joined = NULL;
    SB_TRY(find_kept_parts(p, n, &kept));
    product part = {&kept[number].packed, layer->weight, .bias = number ? NULL : layer->bias};
    SB_TRY(list_part(p, inputs, s, number, &members, &part.columns));
    SB_TRY(program_join(p, members, d, p->pass->products->operand_type, &joined));
    SB_TRY(pack_part(p, &part, value_width(joined), &kept[number]));
    SB_TRY(program_value(p, d, n->width, SB_FP32, true, share));
    return program_product(p, part, joined, *share);
}

static sb_status plan(program *p, const node *n, value **result)
{
    const linear *l = n->settings;
    sb_dtype operand_type = p->pass->products->operand_type;
    value_list inputs;
    const domain *d = NULL;
    split s;
    SB_TRY(program_inputs(p, n, &inputs));
    SB_TRY(program_common_domain(p, inputs, &d));
    SB_TRY(split_inputs(p, inputs, d, &s));
    SB_TRY(
        program_value(p, d, n->width, l->layer.is_hidden ? operand_type : SB_FP32, true, result));
    if (s.part_count == 1) {
        value *joined = NULL;
        product whole = {&l->packed, l->layer.weight, l->layer.bias, .relu = l->layer.relu};
        SB_TRY(program_join(p, inputs, d, operand_type, &joined));
        return program_product(p, whole, joined, *result);
    }
    value *shares[MAX_PARTS];
    for (int64_t part = 0; part < s.part_count; part++) {
        SB_TRY(plan_part(p, n, inputs, &s, part, &shares[part]));
    }
    return program_sum(p, (value_list){shares, s.part_count}, l->layer.relu, *result);
}

static const operation LINEAR = {plan, .pack = pack};

sb_status add_linear(graph *g, linear_layer layer, node_list inputs, node_list *output)
{
    linear settings = {.layer = layer};
    int64_t width = layer.weight->rows;
    int64_t joined_width = inputs.count > 1 ? inputs.width : 0;
    SB_TRY(graph_add(
        g, (node){&LINEAR, inputs, width, &settings, .floats = 2 * (width + joined_width)},
        sizeof settings, output));
    return arena_defer(g->memory, weights_release, &((linear *)output->items[0]->settings)->packed);
}
