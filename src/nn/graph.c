/* Grows a graph. */
#include "nn/graph.h"

/* So that sizes stay far from overflow, however wide blocks are stacked. */
enum { MAX_NODE_WIDTH = 1 << 28 };

static sb_status check_width(int64_t width)
{
    return width <= MAX_NODE_WIDTH
               ? SB_OK
               : REFUSE("has a vector of more than %d numbers; use fewer or narrower inputs",
                        MAX_NODE_WIDTH);
}

sb_status graph_add(graph *g, node description, size_t settings_bytes, node_list *output)
{
    node *added = NULL;
    char *settings = NULL;
    SB_TRY(check_width(description.width));
    SB_TRY(RESERVE(g->memory, added, 1));
    *added = description;
    if (description.settings) {
        SB_TRY(RESERVE(g->memory, settings, (int64_t)settings_bytes));
        added->settings = memcpy(settings, description.settings, settings_bytes);
    }
    SB_TRY(RESERVE(g->memory, g->nodes, g->node_count + 1));
    for (int64_t i = 0; i < added->inputs.count; i++) {
        g->nodes[added->inputs.items[i]->number]->is_read_whole |= !added->reads_slices;
    }
    added->number = g->node_count++;
    g->nodes[added->number] = added;
    *output = (node_list){0};
    return nodes_append(g->memory, output,
                        (node_list){(const node *[]){added}, 1, .width = added->width});
}

sb_status nodes_append(arena *memory, node_list *to, node_list added)
{
    SB_TRY(RESERVE(memory, to->items, to->count + added.count));
    for (int64_t i = 0; i < added.count; i++) {
        to->items[to->count++] = added.items[i];
    }
    to->width += added.width;
    return check_width(to->width);
}
