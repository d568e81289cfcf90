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

static const float *values_of(const program *p, const dense_tensor *bias)
{
    return bias ? tensor_weights(bias, p->pass->use).data : NULL;
}

static sb_status pack(program *p, const node *n)
{
    linear *l = n->settings;
    return weights_pack(p, tensor_weights(l->layer.weight, p->pass->use),
                        values_of(p, l->layer.bias), &l->packed);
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
    sb_matrix whole = tensor_weights(part->weight, p->pass->use);
    kept->range_count = 0;
    SB_TRY(RESERVE(&p->kept_memory, kept->columns, columns.count));
    SB_TRY(matrix_reserve(&p->kept_memory, &kept->weights, whole.rows, width));
    columns_copy(whole, kept->weights, columns, INTO_PART);
    SB_TRY(weights_pack(p, kept->weights, values_of(p, part->bias), &kept->packed));
    memcpy(kept->columns, columns.items, bytes);
    kept->range_count = columns.count;
    kept->packing = p->pass->packing;
    return SB_OK;
}

/* A layer's inputs, with each slice as one of its own. */
typedef struct layer_inputs {
    value_list values;
    column_list *columns; /* of each, among the weights' */
    int64_t range_count;  /* in all of those */
} layer_inputs;

static sb_status add_input(program *p, layer_inputs *inputs, value_slice added,
                           int64_t first_column)
{
    column_list *columns = &inputs->columns[inputs->values.count];
    inputs->values.items[inputs->values.count++] = added.value;
    inputs->range_count += added.columns.count;
    columns->count = added.columns.count;
    SB_TRY(BUMP(&p->memory, columns->items, columns->count));
    for (int64_t i = 0; i < added.columns.count; i++) {
        range own = added.columns.items[i];
        columns->items[i] = (range){first_column + own.begin, first_column + own.end};
    }
    return SB_OK;
}

static sb_status list_inputs(program *p, const node *n, layer_inputs *inputs)
{
    int64_t count = 0;
    for (int64_t i = 0; i < n->inputs.count; i++) {
        count += max64(p->values[n->inputs.items[i]->number]->slices.count, 1);
    }
    *inputs = (layer_inputs){0};
    SB_TRY(BUMP(&p->memory, inputs->values.items, count));
    SB_TRY(BUMP(&p->memory, inputs->columns, count));
    for (int64_t i = 0, first = 0; i < n->inputs.count; first += n->inputs.items[i++]->width) {
        value *v = p->values[n->inputs.items[i]->number];
        value_slice whole = {v, {&(range){0, n->inputs.items[i]->width}, 1}};
        slice_set slices = v->slices.count ? v->slices : (slice_set){&whole, 1};
        for (int64_t k = 0; k < slices.count; k++) {
            SB_TRY(add_input(p, inputs, slices.items[k], first));
        }
    }
    return SB_OK;
}

static sb_status list_part(program *p, const layer_inputs *inputs, const split *s, int64_t part,
                           value_list *members, column_list *columns)
{
    SB_TRY(BUMP(&p->memory, members->items, inputs->values.count));
    SB_TRY(BUMP(&p->memory, columns->items, inputs->range_count));
    members->count = columns->count = 0;
    for (int64_t i = 0; i < inputs->values.count; i++) {
        if (s->part_of_input[i] == part) {
            members->items[members->count++] = inputs->values.items[i];
            for (int64_t k = 0; k < inputs->columns[i].count; k++) {
                columns_append(columns, inputs->columns[i].items[k]);
            }
        }
    }
    return SB_OK;
}

/* The first part adds the bias. A lone part also applies the ReLU, and unless slices have changed
 * the order of its columns, it uses the whole weights. */
static sb_status plan_part(program *p, const node *n, const layer_inputs *inputs, const split *s,
                           int64_t number, value *output)
{
    const linear *l = n->settings;
    product part = {&l->packed, l->layer.weight, number == 0 ? l->layer.bias : NULL,
                    .relu = l->layer.relu && s->part_count == 1};
    value_list members;
    value *joined = NULL;
    SB_TRY(list_part(p, inputs, s, number, &members, &part.columns));
    SB_TRY(program_join(p, members, output->domain, p->pass->products->operand_type, &joined));
    if (!columns_are_all(part.columns, n->inputs.width) && !p->pass->is_only_planned) {
        kept_part *kept = NULL;
        SB_TRY(find_kept_parts(p, n, &kept));
        SB_TRY(pack_part(p, &part, value_width(joined), &kept[number]));
        part.packed = &kept[number].packed;
    }
    return program_product(p, part, joined, output);
}

static sb_status plan(program *p, const node *n, value **result)
{
    const linear_layer *layer = &((const linear *)n->settings)->layer;
    sb_dtype type = layer->is_hidden ? p->pass->products->operand_type : SB_FP32;
    layer_inputs inputs;
    const domain *d = NULL;
    split s;
    SB_TRY(list_inputs(p, n, &inputs));
    SB_TRY(program_common_domain(p, inputs.values, &d));
    SB_TRY(split_inputs(p, inputs.values, d, &s));
    SB_TRY(program_value(p, d, n->width, type, true, result));
    if (s.part_count == 1) {
        return plan_part(p, n, &inputs, &s, 0, *result);
    }
    value *shares[MAX_PARTS];
    for (int64_t part = 0; part < s.part_count; part++) {
        SB_TRY(program_value(p, s.domains[part], n->width, SB_FP32, true, &shares[part]));
        SB_TRY(plan_part(p, n, &inputs, &s, part, shares[part]));
    }
    return program_sum(p, (value_list){shares, s.part_count}, layer->relu, *result);
}

static const operation LINEAR = {plan, .pack = pack};

sb_status add_linear(graph *g, linear_layer layer, node_list inputs, node_list *output)
{
    linear settings = {.layer = layer};
    int64_t width = layer.weight->rows;
    bool has_parts = inputs.count > 1 || inputs.items[0]->gives_slices;
    int64_t joined_width = has_parts ? inputs.width : 0;
    int64_t floats = 2 * (width + (inputs.shares_join ? 0 : joined_width));
    SB_TRY(graph_add(g,
                     (node){&LINEAR, inputs, width, &settings, .floats = floats,
                            .split_weights = width * joined_width, .reads_slices = true},
                     sizeof settings, output));
    return arena_defer(g->memory, weights_release, &((linear *)output->items[0]->settings)->packed);
}
