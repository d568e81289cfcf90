/* Plans a program and runs it, in the order that program.h shows. */
#include "nn/program.h"

/* Marks, in the order of the way back, which operands add to their gradients. */
static void order_gradients(const program *p, bool of_groups)
{
    for (const instruction *i = p->last; i; i = i->previous) {
        for (int64_t k = 0; is_grouped(i->domain) == of_groups && k < i->input_count; k++) {
            operand *o = &i->inputs[k];
            gradient *g = o->value->gradient;
            if (g) {
                o->adds = g->is_reached || o->gradient_index;
                g->needs_clearing |= !g->is_reached && o->gradient_index;
                g->may_be_bf16 &= o->can_write_bf16 && !o->adds;
                g->is_reached = true;
            }
        }
    }
}

static void prepare_gradients(const program *p)
{
    order_gradients(p, false);
    order_gradients(p, true);
    for (gradient *g = p->gradients; g; g = g->next) {
        if (g->needs_clearing || !g->is_reached) {
            matrix_clear(as_floats(g->buffer.matrix));
        } else if (g->may_be_bf16) {
            program_make_bf16(p, &g->buffer.matrix);
        }
    }
    /* A layer's first block sets its weights' gradients, so with samples only the loss is cleared.
     */
    int64_t float_count = p->pass->graph->tensors.float_count;
    int64_t first_cleared = range_size(p->samples) > 0 ? float_count : 0;
    matrix_clear(
        matrix_of(p->weight_gradients + first_cleared, 1, float_count + 1 - first_cleared));
}

/* Blocks are about equal, and all but the last are whole tiles of the products. */
static int64_t block_rows_for(const program *p, int64_t row_count)
{
    int64_t block_count = divide_up(max64(row_count, 1), p->pass->most_block_rows);
    return program_padded(p, divide_up(row_count, block_count));
}

sb_status program_plan(program *p, const pass *shared, range own_samples)
{
    const graph *g = shared->graph;
    int64_t sample_count = range_size(own_samples);
    p->pass = shared;
    p->samples = own_samples;
    SB_TRY(bump_restart(&p->memory));
    p->block_rows = block_rows_for(p, sample_count);
    p->domains = domain_finder_of(&p->memory, sample_count, shared->most_groups);
    p->first = p->last = NULL;
    p->gradients = NULL;
    SB_TRY(RESERVE(&p->kept_memory, p->kept, g->node_count));
    SB_TRY(BUMP(&p->memory, p->values, g->node_count));
    for (int64_t i = 0; i < g->node_count; i++) {
        SB_TRY(g->nodes[i]->operation->plan(p, g->nodes[i], &p->values[i]));
    }
    return SB_OK;
}

typedef enum direction { FORWARD, BACK } direction;

/* The pause lets communication progress. */
static sb_status run_block(program *p, const instruction *i, direction way, range block)
{
    block_step *step = way == FORWARD ? i->operation->forward : i->operation->backward;
    SB_TRY(step ? step(p, i, block) : SB_OK);
    team_pause(p->team);
    return SB_OK;
}

static sb_status run_all_groups(program *p, const instruction *i, direction way)
{
    int64_t row_count = i->domain->row_count;
    int64_t block_rows = block_rows_for(p, row_count);
    for (int64_t first = 0; first < row_count; first += block_rows) {
        SB_TRY(run_block(p, i, way, (range){first, min64(first + block_rows, row_count)}));
    }
    return SB_OK;
}

/* Runs the instructions of the samples on a block of them, or with no block, the grouped ones. */
static sb_status run_instructions(program *p, direction way, const range *block)
{
    if (way == BACK && !program_goes_back(p)) {
        return SB_OK;
    }
    for (const instruction *i = way == FORWARD ? p->first : p->last; i;
         i = way == FORWARD ? i->next : i->previous) {
        if (is_grouped(i->domain) == !block) {
            SB_TRY(block ? run_block(p, i, way, *block) : run_all_groups(p, i, way));
        }
    }
    return SB_OK;
}

sb_status program_run(program *p, team thread)
{
    int64_t sample_count = range_size(p->samples);
    p->team = thread;
    if (program_goes_back(p)) {
        prepare_gradients(p);
    }
    SB_TRY(run_instructions(p, FORWARD, NULL));
    for (int64_t first = 0; first < sample_count; first += p->block_rows) {
        range block = {first, min64(first + p->block_rows, sample_count)};
        SB_TRY(run_instructions(p, FORWARD, &block));
        SB_TRY(run_instructions(p, BACK, &block));
    }
    return run_instructions(p, BACK, NULL);
}

void program_release(void *released)
{
    program *p = released;
    bump_release(&p->memory);
    arena_release(&p->kept_memory);
    for (int i = 0; i < COUNT_OF(p->workspaces); i++) {
        arena_release(&p->workspaces[i].memory);
    }
}
