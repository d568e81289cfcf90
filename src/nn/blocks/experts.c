/* Experts and gates are ordinary layers on one list of inputs. So they are split by domain alike,
 * and a program joins those inputs once for all of them. */
#include "nn/blocks/experts.h"

#include "nn/blocks/layers.h"

/* A count multiplies what a job lists, so the job's own limits do not bound these. */
enum { MAX_EXPERT_LAYERS = 1 << 14, MAX_EXPERT_INPUTS = 1 << 20 };

static sb_status count_layers(graph *g, int64_t layers, int64_t inputs)
{
    g->expert_layers += layers;
    g->expert_inputs += inputs;
    if (g->expert_layers > MAX_EXPERT_LAYERS) {
        return REFUSE("the graph's experts and gates have more than %d layers in all; use fewer "
                      "experts, widths or readers",
                      MAX_EXPERT_LAYERS);
    }
    return g->expert_inputs <= MAX_EXPERT_INPUTS
               ? SB_OK
               : REFUSE("the graph's experts and gates have more than %d inputs in all; use fewer "
                        "experts or readers, or put an mlp block before the experts",
                        MAX_EXPERT_INPUTS);
}

sb_status add_experts(graph *g, const block_config *config, node_list inputs, node_list *experts)
{
    SCOPED_ARENA(scratch);
    SB_TRY(count_layers(g, config->count * config->widths.count, config->count * inputs.count));
    *experts = (node_list){0};
    for (int64_t expert = 0; expert < config->count; expert++) {
        const char *prefix = NULL;
        node_list output;
        SB_TRY(arena_print(&scratch, &prefix, "experts.%s.%" PRId64 ".", config->name, expert));
        layer_names names = {prefix, {"", ".weight"}, .bias = {"", ".bias"}};
        SB_TRY(add_mlp(g, &names, config->widths, config->dropout, inputs, &output));
        SB_TRY(nodes_append(g->memory, experts, output));
        inputs.shares_join = true;
    }
    return SB_OK;
}

sb_status read_experts(graph *g, node_list inputs, node_list experts, input_reader *reader)
{
    layer_names names = {reader->prefix, {"gate", ".weight"}, .bias = {"gate", ".bias"}};
    node_list gate;
    node_list mixed;
    SB_TRY(count_layers(g, 1, inputs.count + experts.count));
    inputs.shares_join = true;
    SB_TRY(add_logits(g, &names, reader->gate_count++, experts.count, inputs, &gate));
    SB_TRY(add_mix(g, gate, experts, &mixed));
    return nodes_append(g->memory, &reader->inputs, mixed);
}
