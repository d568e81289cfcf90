/* A program is a graph made concrete for one thread's samples: instructions on values that have a
 * domain, a type and a buffer. Each node plans its own instructions, anew for every batch.
 *
 *     forward:   instructions of groups and of tokens, each on all its rows
 *                    for each block of samples: their instructions, forward and then back
 *     back:      instructions of groups and of tokens, each on all its rows
 *
 * The instructions of one domain of pairs follow each other, and run where one of its outer domain
 * would: all of them on a tile of pairs, and then on the next.
 *
 * 1. An instruction's domain is at least as fine as those of its inputs. So nothing grouped needs a
 *    value of the samples, and those can be kept for one block, which stays in cache.
 * 2. The first instruction to reach a gradient on the way back sets it, and later ones add. Only a
 *    gradient that is first reached through an index, by runs, or never, is cleared. A gradient is
 *    fp32, unless it is no sum, and a bf16 product is all that reads it.
 * 3. A program's own buffers are laid out as its back end for products needs (products.h).
 * 4. Pairs are many. Only so many keep their values for the way back, and the rest get them again.
 */
#ifndef SB_NN_PROGRAM_H
#define SB_NN_PROGRAM_H

#include "batch/batch.h"
#include "nn/graph.h"
#include "nn/jagged.h"
#include "nn/products/choose.h"

/* One run of a graph on a rank's samples. All its programs share it. */
typedef struct pass {
    const graph *graph;
    const kernel_set *kernels;
    const product_backend *products;
    int64_t packing; /* changes whenever the weights are packed */
    model_use use;
    int64_t most_groups;      /* of a domain; 0 to find none */
    bool keeps_layers_whole;  /* since a split by domain would change the order of their sums */
    bool keeps_samples_apart; /* in the features' gradients, until they have been clipped */
    bool is_only_planned;     /* so it has no weights, kernels or matrices */
    const samples *samples;
    const feature_rows *features;
    sb_matrix logits;
    batch_place place;
    uint64_t dropout_stream;
    int64_t most_block_rows;
    int64_t most_block_samples; /* no more than that */
    int64_t most_kept_pairs;
} pass;

/* Where a value or a gradient is kept. */
typedef struct buffer {
    typed_matrix matrix;
    const uint32_t *row_of_sample; /* NULL if its rows are the samples; for tokens, the bag */
    const int64_t *offsets;        /* of the bags, for tokens */
    const int64_t *first_row;      /* points to the first row that it has now; NULL if it has all */
    bool is_own;                   /* and not the caller's */
} buffer;

/* Copies of a value that differ only in type share one gradient. */
typedef struct gradient {
    buffer buffer;
    bool may_be_bf16; /* as far as its reader, and the writers met so far, are concerned */
    bool is_reached;
    bool needs_clearing;
    struct gradient *next;
} gradient;

/* Some columns of a matrix, in any order. */
typedef struct column_list {
    range *items;
    int64_t count;
} column_list;

/* The list has room for one more range. */
static inline void columns_append(column_list *list, range added)
{
    if (list->count > 0 && list->items[list->count - 1].end == added.begin) {
        list->items[list->count - 1].end = added.end;
    } else {
        list->items[list->count++] = added;
    }
}

/* A value that holds some of the columns of a wider vector. */
typedef struct value_slice {
    struct value *value;
    column_list columns;
} value_slice;

typedef struct slice_set {
    value_slice *items;
    int64_t count;
} slice_set;

typedef struct value {
    const domain *domain; /* NULL for an input, until program_domain is asked */
    buffer buffer;
    gradient *gradient;        /* or NULL */
    struct instruction *joins; /* the latest of those that start with this value */
    /* A node that is not read whole may give its columns in slices of different domains. Its value
     * then has no other members. */
    slice_set slices;
} value;

typedef struct value_list {
    value **items;
    int64_t count;
} value_list;

/* A value as one instruction reads it. The indexes lead from the instruction's rows to those of the
 * buffers, and are NULL for the identity. */
typedef struct operand {
    value *value;
    const uint32_t *index;
    const uint32_t *gradient_index;
    bool is_read_by_runs; /* it or the instruction is jagged, and they differ in domain */
    bool can_write_bf16;  /* to the gradient; set by the operation */
    bool adds;
} operand;

typedef struct instruction {
    const operation *operation;
    const domain *domain;
    operand *inputs;
    int64_t input_count;
    value *output;
    void *state;           /* the operation's */
    int64_t weight_count;  /* that each row is multiplied by */
    int64_t gradients_end; /* of the weights' gradients that it writes; or 0 */
    int64_t number;        /* rises in the order of the way forward */
    struct instruction *next;
    struct instruction *previous;
    struct instruction *earlier_join;
} instruction;

/* A walk through the instructions that go by blocks of samples, or through the others. */
typedef struct walk {
    const instruction *next; /* NULL at its end */
    bool by_block;
} walk;

/* Its first members last from batch to batch, and its owner sets them. */
typedef struct program {
    bump memory;
    arena kept_memory;
    void **kept; /* for each node, what its operation keeps in kept_memory; or NULL */
    product_workspace workspaces[2]; /* by the operands' type */
    float *weight_gradients;         /* of all tensors over its samples, and then their loss */

    const pass *pass;
    range samples; /* among the pass's */
    team team;     /* of its thread alone */
    int64_t block_rows;
    int64_t tile_rows;  /* of pairs */
    int64_t kept_pairs; /* of each domain, in whole tiles */
    range block;        /* this and the next two move as it runs, and buffers follow them */
    range tile;
    int64_t first_kept_pair;
    walk last_block; /* these two are what is left of the way back */
    walk all_rows;
    domain_finder domains;
    value **values; /* of each node */
    instruction *first;
    instruction *last;
    gradient *gradients;
} program;

/* Runs an instruction on one block of its domain's rows. Blocks come in order. */
typedef sb_status block_step(program *p, const instruction *i, range rows);

/* One kind of node, or of instruction. Members that it has no use for are NULL. */
struct operation {
    /* Adds the node's instructions, and gives its value. */
    sb_status (*plan)(program *p, const node *n, value **result);

    /* Packs the node's weights for all programs of the passes that follow. */
    sb_status (*pack)(program *p, const node *n);

    block_step *forward;
    block_step *backward;

    /* Completes the gradients of the node's weights if they lie in `floats`, once all instructions
     * have written theirs. */
    void (*finish)(const program *p, const node *n, range floats);
};

/* Plans a program for some of a pass's samples. This and the next three are in run.c. */
sb_status program_plan(program *p, const pass *shared, range own_samples);

/* Runs all but the end of the way back: that of the last block, and of the groups and tokens. */
sb_status program_run(program *p, team thread);

/* Goes on back until these of the weights' gradients are complete. The first call's range ends with
 * the last weight, and a later one's where that before it began. From 0, it goes all the way. */
sb_status program_go_back(program *p, team thread, range floats);

/* Frees all that a program holds, but for its weight_gradients. It suits arena_defer. */
void program_release(void *released);

/* The rest is for operations: first to plan. */

sb_status program_inputs(program *p, const node *n, value_list *inputs);

sb_status program_domain(program *p, value *v, const domain **found);

/* The coarsest domain, among those that pay, in which all the values are known. */
sb_status program_common_domain(program *p, value_list values, const domain **found);

/* A matrix with the back end's padding. */
sb_status program_matrix(program *p, int64_t rows, int64_t columns, sb_dtype type, typed_matrix *m);

/* Uses the room of such a matrix for bf16 elements. */
void program_make_bf16(const program *p, typed_matrix *m);

/* Registers a gradient that is kept in `where`. */
sb_status program_gradient(program *p, buffer where, gradient **added);

/* A new buffer for the rows that a domain has at one time: one block of samples or tile of pairs,
 * and otherwise all. */
sb_status program_buffer(program *p, const domain *d, int64_t width, sb_dtype type, buffer *b);

/* A value in a new buffer, and with `has_gradient` a new gradient if the pass goes back. */
sb_status program_value(program *p, const domain *d, int64_t width, sb_dtype type,
                        bool has_gradient, value **added);

/* Appends an instruction that runs in its output's domain. Each of the inputs' gradients must be
 * written by its backward, in their order. */
sb_status program_add(program *p, const operation *op, value_list inputs, value *output,
                      void *state);

static inline int64_t program_padded(const program *p, int64_t size)
{
    return divide_up(size, p->pass->products->padding) * p->pass->products->padding;
}

static inline bool program_goes_back(const program *p)
{
    return p->pass->use == FOR_GRADIENTS;
}

/* Whether an instruction of that domain needs no index to read it. */
static inline bool buffer_lies_in(const buffer *b, const domain *d)
{
    return is_of_tokens(d) ? b->offsets == d->offsets : b->row_of_sample == d->row_of_sample;
}

static inline int64_t value_width(const value *v)
{
    return v->buffer.matrix.columns;
}

static inline bool values_have_gradient(value_list values)
{
    bool has_gradient = false;
    for (int64_t i = 0; i < values.count; i++) {
        has_gradient |= values.items[i]->gradient != NULL;
    }
    return has_gradient;
}

/* The most that program_pairs will give. */
int64_t program_most_pairs(const program *p, const domain *pairs);

/* And then to run. */

static inline const dense_kernels *program_kernels(const program *p)
{
    return &p->pass->kernels->dense;
}

static inline product_workspace *program_workspace(program *p)
{
    return &p->workspaces[p->pass->products->operand_type == SB_BF16];
}

static inline sb_matrix program_weight_gradient(const program *p, const dense_tensor *t)
{
    return matrix_of(p->weight_gradients + t->offset, t->rows, t->columns);
}

/* The part of a buffer that has these rows of an instruction, or that their index leads into. */
static inline typed_matrix buffer_rows(const buffer *b, const uint32_t *index, range rows)
{
    int64_t first = b->first_row ? *b->first_row : 0;
    return index ? b->matrix : typed_rows(b->matrix, (range){rows.begin - first, rows.end - first});
}

/* Those of the block that is being run, or of all groups. */
static inline range program_pairs(const program *p, const domain *pairs)
{
    return is_grouped(pairs->outer) ? (range){0, pairs->row_count} : jagged_rows(pairs, p->block);
}

static inline const uint32_t *index_from(const uint32_t *index, range rows)
{
    return index ? index + rows.begin : NULL;
}

/* These three are for an output, or an operand that program_join gave. */
static inline typed_matrix value_rows(const value *v, range rows)
{
    return buffer_rows(&v->buffer, NULL, rows);
}

static inline typed_matrix typed_gradient_rows(const value *v, range rows)
{
    return buffer_rows(&v->gradient->buffer, NULL, rows);
}

static inline sb_matrix gradient_rows(const value *v, range rows)
{
    return as_floats(typed_gradient_rows(v, rows));
}

/* For an fp32 operand. */
static inline indexed_rows operand_rows(const operand *o, range rows)
{
    return (indexed_rows){as_floats(buffer_rows(&o->value->buffer, o->index, rows)),
                          index_from(o->index, rows)};
}

static inline gradient_sink operand_sink(const operand *o, range rows)
{
    const gradient *g = o->value->gradient;
    return g ? (gradient_sink){{as_floats(buffer_rows(&g->buffer, o->gradient_index, rows)),
                                index_from(o->gradient_index, rows)},
                               o->adds}
             : (gradient_sink){.adds = false};
}

/* Passes a gradient on as it is. */
void program_sink(const program *p, gradient_sink sink, sb_matrix given);

#endif
