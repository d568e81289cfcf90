/* Builds a job's model, and updates its weights. */
#include "nn/model.h"

#include "job/optimizer.h"
#include "job/wiring.h"
#include "nn/blocks/sources.h"
#include "nn/ops/loss.h"
#include "nn/ops/ops.h"

/* A grouped value is kept for all its groups, and not a block at a time. A lane has no more groups
 * than fit into this many floats, or else than a block has rows. */
enum { GROUPED_FLOATS = 1 << 25 };

/* The values of attention's pairs that a lane keeps for the way back. They should stay in the last
 * cache: to fetch them from memory takes as long as to compute them again. */
enum { KEPT_PAIR_FLOATS = 1 << 21 };

/* A lane copies the weights of a split layer, packs them twice, and sums their gradient. */
enum { COPIES_OF_SPLIT_WEIGHTS = 4 };

/* The model needs only the tables' dims. Their rows are set to 1, since a table with a vocabulary
 * has none yet. */
static sb_status shapes_of_tables(arena *memory, const sb_job *job, table_set *tables)
{
    sb_table *shapes = NULL;
    SB_TRY(job_copy_tables(memory, job, &shapes));
    for (int64_t t = 0; t < job->tables.count; t++) {
        shapes[t].rows = 1;
    }
    SB_TRY(status_at(table_set_init(memory, shapes, job->tables.count, NULL, tables), "%s",
                     job->path));
    return job->model.type == MODEL_GRAPH
               ? SB_OK
               : status_at(table_set_require_pooled(tables), "%s: model", job->model.place);
}

static sb_status build_graph(graph_source *from, model *m)
{
    graph *g = &m->graph;
    for (int64_t i = 0; i < from->tables->feature_count; i++) {
        node_list feature;
        const table_feature *f = &from->tables->features[i];
        bool is_unpooled =
            f->table->pooling == SB_POOLING_NONE || graph_reads_as_key(m->config, f->name);
        SB_TRY(add_feature(g, f->table->dim, is_unpooled, &feature));
        SB_TRY(nodes_append(g->memory, &from->features, feature));
    }
    node_list logits;
    SB_TRY(m->config->type == MODEL_GRAPH ? add_blocks(g, from, &logits, &m->warnings)
                                          : add_preset(g, from, &logits));
    return add_loss(g, logits, m->config);
}

/* A recording has dense inputs whether or not its job names them. */
sb_status model_of_job(arena *memory, const sb_job *job, int64_t dense_inputs, model **m)
{
    SCOPED_ARENA(scratch);
    table_set tables;
    if (!job->model.place) {
        return REFUSE("%s: has no model; add one, as in model: {type: dlrm, top: [64, 1]}",
                      job->path);
    }
    SB_TRY(shapes_of_tables(&scratch, job, &tables));
    SB_TRY(RESERVE(memory, *m, 1));
    **m = (model){&job->model, .graph.memory = memory, .averaging = job->optimizer.averaging,
                  .update = job->train.dense_update, .wire_dtype = job->train.dense_wire_dtype};
    SB_TRY(status_at(optimizer_import(&job->optimizer.dense, &(*m)->optimizer), "%s: model",
                     job->model.place));
    dense_columns named;
    SB_TRY(dense_columns_list(&scratch, &job->data, &named));
    graph_source from = {&job->model, &tables, .dense_inputs = dense_inputs,
                         named.input_count == dense_inputs ? named : (dense_columns){0}};
    SB_TRY(build_graph(&from, *m));
    (*m)->most_groups =
        max64(GROUPED_FLOATS / (int64_t)model_load(*m).sample_floats, USUAL_BLOCK_ROWS);
    (*m)->most_kept_pairs = KEPT_PAIR_FLOATS / max64((*m)->graph.pair_floats, 1);
    return SB_OK;
}

dense_load model_load(const model *m)
{
    const tensor_list *tensors = &m->graph.tensors;
    double copies = 4 + (m->averaging > 0); /* themselves, summed, packed both ways, averaged */
    double state_bytes = tensors_state_bytes(tensors, m->optimizer.type);
    dense_load load = {.weights = (double)tensors->float_count,
                       .bytes = copies * (double)tensors->float_count * sizeof(float) + state_bytes,
                       .state_bytes = state_bytes,
                       .update = m->update,
                       .wire_dtype = m->wire_dtype,
                       .block_samples = USUAL_BLOCK_ROWS,
                       .most_groups = (double)m->most_groups,
                       .keys = m->graph.key_loads,
                       .pair_floats = m->graph.key_loads ? KEPT_PAIR_FLOATS : 0,
                       .is_mixed =
                           products_may_be_bf16(m->config->precision, tensors->float_count)};
    for (int64_t i = 0; i < m->graph.node_count; i++) {
        const node *n = m->graph.nodes[i];
        load.input_floats +=
            i < m->graph.feature_count && !n->is_unpooled ? 2 * (double)n->width : 0;
        load.sample_floats += (double)n->floats;
        load.split_floats += COPIES_OF_SPLIT_WEIGHTS * (double)n->split_weights;
        load.sample_products += (double)n->products;
    }
    return load;
}

sb_status model_allocate(arena *memory, model *m, const kernel_set *kernels, uint64_t seed)
{
    m->kernels = kernels;
    for (model_use use = FOR_SCORES; use <= FOR_GRADIENTS; use++) {
        m->products[use] =
            products_choose(m->config->precision, kernels, use, m->graph.tensors.float_count);
    }
    m->dropout_stream = random_stream(seed, "dropout");
    return status_at(tensors_allocate(memory, &m->graph.tensors, m->optimizer.type, seed),
                     "%s: model", m->config->place);
}

void model_update(model *m, team threads, const float *sums, double lr_scale)
{
    optimizer_step step = optimizer_step_at(&m->optimizer, ++m->steps, lr_scale);
    tensors_update(&m->graph.tensors, threads, m->kernels, &step, sums);
}

sb_status model_keep_average(arena *memory, const model *m)
{
    return m->averaging > 0 ? tensors_allocate_averages(memory, &m->graph.tensors) : SB_OK;
}

void model_average(const model *m, team threads, int64_t step)
{
    double rate = 1 / (1 + m->averaging * (double)(step - 1));
    tensors_update_averages(&m->graph.tensors, threads, (float)rate);
}
