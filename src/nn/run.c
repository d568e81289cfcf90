/* Plans a program and runs it, in the order that program.h shows. */
#include "nn/program.h"

/* A tile's values and gradients stay in the second cache. */
enum { MOST_TILE_ROWS = 256 };

static bool runs_by_block(const domain *d)
{
    return is_of_pairs(d) ? !is_grouped(d->outer) : !is_grouped(d) && !is_of_tokens(d);
}

/* Marks, in the order of the way back, which operands add to their gradients. */
static void order_gradients(const program *p, bool by_block)
{
    for (const instruction *i = p->last; i; i = i->previous) {
        for (int64_t k = 0; runs_by_block(i->domain) == by_block && k < i->input_count; k++) {
            operand *o = &i->inputs[k];
            gradient *g = o->value->gradient;
            if (g) {
                bool must_add = o->gradient_index || o->is_read_by_runs;
                o->adds = g->is_reached || must_add;
                g->needs_clearing |= !g->is_reached && must_add;
                g->may_be_bf16 &= o->can_write_bf16 && !o->adds;
                g->is_reached = true;
            }
        }
    }
}

static void clear_gradients(const program *p, bool of_block)
{
    for (const gradient *g = p->gradients; g; g = g->next) {
        if ((g->needs_clearing || !g->is_reached) && (g->buffer.first_row != NULL) == of_block) {
            matrix_clear(as_floats(g->buffer.matrix));
        }
    }
}

/* A layer's first block sets its weights' gradients. If all have one, only the loss is cleared. */
static void clear_weight_gradients(const program *p)
{
    int64_t float_count = p->pass->graph->tensors.float_count;
    int64_t first = float_count;
    for (const instruction *i = p->first; i; i = i->next) {
        first = i->domain->row_count > 0 ? first : 0;
    }
    matrix_clear(matrix_of(p->weight_gradients + first, 1, float_count + 1 - first));
}

static void prepare_gradients(const program *p)
{
    order_gradients(p, true);
    order_gradients(p, false);
    for (gradient *g = p->gradients; g; g = g->next) {
        if (g->is_reached && g->may_be_bf16) {
            program_make_bf16(p, &g->buffer.matrix);
        }
    }
    clear_gradients(p, false);
    clear_weight_gradients(p);
}

/* Blocks are about equal, and all but the last are whole tiles of the products. */
static int64_t block_rows_for(const program *p, int64_t row_count, int64_t most)
{
    int64_t block_count = divide_up(max64(row_count, 1), most);
    return program_padded(p, divide_up(row_count, block_count));
}

sb_status program_plan(program *p, const pass *shared, range own_samples)
{
    const graph *g = shared->graph;
    int64_t sample_count = range_size(own_samples);
    p->pass = shared;
    p->samples = own_samples;
    SB_TRY(bump_restart(&p->memory));
    p->block_rows = block_rows_for(p, sample_count, shared->most_block_samples);
    p->tile_rows = program_padded(p, min64(shared->most_block_rows, MOST_TILE_ROWS));
    p->kept_pairs =
        program_goes_back(p) ? shared->most_kept_pairs / p->tile_rows * p->tile_rows : 0;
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

static sb_status run_all_rows(program *p, const instruction *i, direction way)
{
    int64_t row_count = i->domain->row_count;
    int64_t block_rows = block_rows_for(p, row_count, p->pass->most_block_rows);
    for (int64_t first = 0; first < row_count; first += block_rows) {
        SB_TRY(run_block(p, i, way, (range){first, min64(first + block_rows, row_count)}));
    }
    return SB_OK;
}

static const instruction *following(const instruction *i, direction way)
{
    return way == FORWARD ? i->next : i->previous;
}

/* The last of the instructions from this one on that have its domain of pairs. */
static const instruction *end_of_pairs(const instruction *i, direction way)
{
    while (following(i, way)->domain == i->domain) {
        i = following(i, way);
    }
    return i;
}

static sb_status run_tile(program *p, const instruction *first, direction way)
{
    for (const instruction *i = first; i->domain == first->domain; i = following(i, way)) {
        SB_TRY(run_block(p, i, way, p->tile));
    }
    return SB_OK;
}

static sb_status run_pairs(program *p, const instruction *first, direction way)
{
    range pairs = program_pairs(p, first->domain);
    for (int64_t begin = pairs.begin; begin < pairs.end; begin += p->tile_rows) {
        bool is_kept = begin - pairs.begin < p->kept_pairs;
        p->tile = (range){begin, min64(begin + p->tile_rows, pairs.end)};
        p->first_kept_pair = is_kept ? pairs.begin : begin - p->kept_pairs;
        SB_TRY(way == BACK && !is_kept ? run_tile(p, end_of_pairs(first, BACK), FORWARD) : SB_OK);
        SB_TRY(run_tile(p, first, way));
    }
    return SB_OK;
}

/* Runs the next instruction, or all the next ones of a domain of pairs, if they are of the walk. */
static sb_status walk_on(program *p, walk *w, direction way)
{
    const instruction *i = w->next;
    w->next = following(is_of_pairs(i->domain) ? end_of_pairs(i, way) : i, way);
    if (runs_by_block(i->domain) != w->by_block) {
        return SB_OK;
    }
    if (is_of_pairs(i->domain)) {
        return run_pairs(p, i, way);
    }
    return w->by_block ? run_block(p, i, way, p->block) : run_all_rows(p, i, way);
}

static sb_status walk_forward(program *p, bool by_block)
{
    for (walk w = {p->first, by_block}; w.next;) {
        SB_TRY(walk_on(p, &w, FORWARD));
    }
    return SB_OK;
}

/* Until the instruction of that number has run. */
static sb_status walk_back(program *p, walk *w, int64_t number)
{
    while (w->next && w->next->number >= number) {
        SB_TRY(walk_on(p, w, BACK));
    }
    return SB_OK;
}

static sb_status run_blocks(program *p)
{
    int64_t sample_count = range_size(p->samples);
    for (int64_t first = 0; first < sample_count; first += p->block_rows) {
        SB_TRY(walk_back(p, &p->last_block, 0));
        p->block = (range){first, min64(first + p->block_rows, sample_count)};
        SB_TRY(walk_forward(p, true));
        if (program_goes_back(p)) {
            clear_gradients(p, true);
            p->last_block.next = p->last;
        }
    }
    return SB_OK;
}

sb_status program_run(program *p, team thread)
{
    p->team = thread;
    p->last_block = (walk){NULL, true};
    p->all_rows = (walk){p->last, false};
    if (program_goes_back(p)) {
        prepare_gradients(p);
    }
    SB_TRY(walk_forward(p, false));
    return run_blocks(p);
}

/* The number of a walk's last instruction, on the way back, that the gradients from `first` on wait
 * for; or INT64_MAX. */
static int64_t last_awaited(const program *p, const walk *w, int64_t first)
{
    for (const instruction *i = p->first; i; i = i->next) {
        if (first == 0 || (runs_by_block(i->domain) == w->by_block && i->gradients_end > first)) {
            return i->number;
        }
    }
    return INT64_MAX;
}

sb_status program_go_back(program *p, team thread, range floats)
{
    const graph *g = p->pass->graph;
    int64_t of_all_rows = last_awaited(p, &p->all_rows, floats.begin);
    int64_t of_block = of_all_rows < INT64_MAX ? 0 : last_awaited(p, &p->last_block, floats.begin);
    p->team = thread;
    SB_TRY(walk_back(p, &p->last_block, of_block));
    SB_TRY(walk_back(p, &p->all_rows, of_all_rows));
    for (int64_t i = 0; i < g->node_count; i++) {
        if (g->nodes[i]->operation->finish) {
            g->nodes[i]->operation->finish(p, g->nodes[i], floats);
        }
    }
    return SB_OK;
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
