/* Draws the inputs, and then blocks and heads that read what came before. */
#include "support/random_graph.h"

#include <math.h>
#include <stdio.h>

enum { MAX_NAMES = 40, MAX_BLOCKS = 5, MAX_CROSSED_WIDTH = 40, TEXT_BYTES = 1 << 13 };

/* Attention's layers run for each id, so wide ones would take most of the time. */
enum { MAX_KEY_WIDTH = 12, MAX_SCORING_WIDTH = 5 };

/* What a name stands for. */
typedef struct input {
    char name[24];
    int64_t vector_count;
    int64_t dim; /* of each vector, or 0 if they differ */
    int64_t width;
    int64_t key_width; /* of its vectors from tables */
    bool must_be_read;
} input;

typedef struct drawn_job {
    dice *dice;
    FILE *text;
    int64_t usual_dim; /* so that a dot block finds inputs */
    input inputs[MAX_NAMES];
    int64_t input_count;
    int64_t feature_count; /* the first inputs */
} drawn_job;

/* Adds a vector to the name, which is the stem, and then the number unless it is negative. */
static input *define(drawn_job *j, const char *stem, int64_t number, int64_t dim)
{
    input added = {.dim = dim};
    snprintf(added.name, sizeof added.name, "%s%.*d", stem, number >= 0, (int)max64(number, 0));
    input *found = j->inputs;
    while (found < j->inputs + j->input_count && strcmp(found->name, added.name) != 0) {
        found++;
    }
    if (found == j->inputs + j->input_count) {
        j->inputs[j->input_count++] = added;
    }
    found->vector_count++;
    found->dim = found->dim == dim ? dim : 0;
    found->width += dim;
    return found;
}

static int64_t draw_dim(const drawn_job *j)
{
    return roll(j->dice, 2) ? j->usual_dim : roll(j->dice, 12) ? 1 + roll(j->dice, 9) : 32;
}

static const char *define_feature(drawn_job *j, int64_t number, int64_t dim)
{
    input *feature = define(j, "f", number, dim);
    feature->key_width += dim;
    return feature->name;
}

static void draw_tables(drawn_job *j)
{
    dice *d = j->dice;
    int64_t count = roll(d, 5) ? 1 + roll(d, 5) : 12;
    fprintf(j->text, "tables:\n");
    for (int64_t t = 0; t < count; t++) {
        int64_t dim = draw_dim(j);
        fprintf(j->text, "- {name: t%" PRId64 ", rows: %d, dim: %" PRId64 ", features: [%s", t,
                GRAPH_TABLE_ROWS, dim, define_feature(j, t, dim));
        if (t > 0 && roll(d, 4) == 0) {
            fprintf(j->text, ", %s", define_feature(j, roll(d, t), dim));
        }
        fprintf(j->text, "], pooling: %s}\n", roll(d, 2) ? "sum" : "mean");
    }
    j->feature_count = j->input_count;
}

static void draw_data(drawn_job *j, int64_t label_count)
{
    dice *d = j->dice;
    fprintf(j->text, "data:\n  label:\n");
    for (int64_t label = 0; label < label_count; label++) {
        double weight = label_count > 1 ? (double)(1 + roll(d, 4)) / 2 : 1;
        fprintf(j->text, "  - {column: y%" PRId64 ", weight: %g, loss: %s}\n", label, weight,
                LOSS_NAMES[roll(d, 2)   ? LOSS_LOGISTIC
                           : roll(d, 2) ? LOSS_SQUARED
                                        : LOSS_POISSON]);
    }
    int64_t columns = roll(d, 5);
    if (columns > 0) {
        fprintf(j->text, "  dense: [");
        for (int64_t i = 0; i < columns; i++) {
            fprintf(j->text, "%s, ", define(j, roll(d, 6) ? "x" : "f", i, 1)->name);
        }
        fprintf(j->text, "]\n");
        define(j, "dense", -1, columns);
    }
}

typedef struct choice {
    input *items[MAX_NAMES];
    int64_t count;
    int64_t vector_count;
    int64_t width;
} choice;

/* Returns whether it is new. */
static bool choose(choice *c, input *added)
{
    for (int64_t i = 0; i < c->count; i++) {
        if (c->items[i] == added) {
            return false;
        }
    }
    c->items[c->count++] = added;
    c->vector_count += added->vector_count;
    c->width += added->width;
    return true;
}

/* Mostly a few, with the latest block often among them. With `one_dim`, those that suit the first.
 */
static choice draw_inputs(drawn_job *j, bool one_dim)
{
    dice *d = j->dice;
    choice c = {.count = 0};
    choose(&c, &j->inputs[roll(d, 3) ? roll(d, j->input_count) : j->input_count - 1]);
    for (int64_t tries = roll(d, one_dim ? 2 : 5) ? roll(d, one_dim ? 8 : 4) : 40; tries > 0;
         tries--) {
        input *next = &j->inputs[roll(d, j->input_count)];
        if (!one_dim || (next->dim == c.items[0]->dim && c.count < 8)) {
            choose(&c, next);
        }
    }
    return c;
}

static void write_names(const drawn_job *j, const char *key, choice c)
{
    fprintf(j->text, "%s: [", key);
    for (int64_t i = 0; i < c.count; i++) {
        fprintf(j->text, "%s, ", c.items[i]->name);
        c.items[i]->must_be_read = false;
    }
    fprintf(j->text, "]");
}

/* Returns the last. */
static int64_t draw_widths(const drawn_job *j, int64_t most)
{
    int64_t width = 0;
    fprintf(j->text, ", widths: [");
    for (int64_t layers = 1 + (roll(j->dice, 3) == 0); layers > 0; layers--) {
        width = min64(draw_dim(j), most);
        fprintf(j->text, "%" PRId64 ", ", width);
    }
    fprintf(j->text, "]");
    return width;
}

/* Inputs of this width in all: any that fit, and for what is missing a new block. */
static choice draw_query(drawn_job *j, int64_t number, int64_t width)
{
    dice *d = j->dice;
    choice query = {.count = 0};
    for (int64_t tries = roll(d, 12); tries > 0; tries--) {
        input *next = &j->inputs[roll(d, j->input_count)];
        if (query.width + next->width <= width) {
            choose(&query, next);
        }
    }
    if (query.width < width) {
        fprintf(j->text, "  - {name: q%" PRId64 ", type: %s, widths: [%" PRId64 "], ", number,
                roll(d, 3) ? "mlp" : "experts, count: 2", width - query.width);
        write_names(j, "inputs", draw_inputs(j, false));
        fprintf(j->text, "}\n");
        choose(&query, define(j, "q", number, width - query.width));
    }
    return query;
}

static void draw_attention(drawn_job *j, int64_t number)
{
    dice *d = j->dice;
    choice keys = {.count = 0};
    int64_t width = 0;
    for (int64_t tries = 1 + roll(d, 3); tries > 0 && width < MAX_KEY_WIDTH; tries--) {
        input *next = &j->inputs[roll(d, j->feature_count)];
        width += choose(&keys, next) ? next->key_width : 0;
    }
    choice query = draw_query(j, number, width);
    fprintf(j->text, "  - {name: b%" PRId64 ", type: attention, softmax: %s, ", number,
            roll(d, 2) ? "true" : "false");
    write_names(j, "query", query);
    write_names(j, ", keys", keys);
    draw_widths(j, MAX_SCORING_WIDTH);
    fprintf(j->text, "}\n");
    define(j, "b", number, width)->must_be_read = true;
}

/* A block is an mlp if its inputs do not suit the type that was drawn. */
static void draw_block(drawn_job *j, int64_t number)
{
    dice *d = j->dice;
    block_type type = (block_type)roll(d, BLOCK_EXPERTS + 1);
    if (type == BLOCK_ATTENTION) {
        draw_attention(j, number);
        return;
    }
    choice c = draw_inputs(j, type == BLOCK_DOT);
    int64_t width = c.width;
    fprintf(j->text, "  - {name: b%" PRId64 ", ", number);
    write_names(j, "inputs", c);
    if (type == BLOCK_DOT && c.items[0]->dim > 0 && c.vector_count >= 2) {
        fprintf(j->text, ", type: dot");
        width = c.vector_count * (c.vector_count - 1) / 2;
    } else if (type == BLOCK_CROSS && c.width <= MAX_CROSSED_WIDTH) {
        fprintf(j->text, ", type: cross, layers: %" PRId64, 1 + roll(d, c.width < 16 ? 3 : 1));
        if (roll(d, 2)) {
            fprintf(j->text, ", rank: %" PRId64, 1 + roll(d, 5));
        }
    } else {
        fprintf(j->text, ", type: %s", type == BLOCK_EXPERTS ? "experts" : "mlp");
        if (type == BLOCK_EXPERTS) {
            fprintf(j->text, ", count: %" PRId64, 1 + roll(d, 4));
        }
        fprintf(j->text, ", dropout: %g", roll(d, 5) ? 0 : 0.3);
        width = draw_widths(j, INT64_MAX);
    }
    fprintf(j->text, "}\n");
    define(j, "b", number, width)->must_be_read = true;
}

static void draw_head(drawn_job *j, int64_t label, bool is_last)
{
    choice c = draw_inputs(j, false);
    for (input *next = j->inputs; next < j->inputs + j->input_count; next++) {
        if (next->must_be_read && (is_last || roll(j->dice, 2))) {
            choose(&c, next);
        }
    }
    fprintf(j->text, "  - {label: y%" PRId64 ", ", label);
    write_names(j, "inputs", c);
    if (roll(j->dice, 2)) {
        draw_widths(j, INT64_MAX);
    }
    fprintf(j->text, "}\n");
}

const char *random_graph_job(dice *d, const char *precision_name)
{
    static const int64_t dims[] = {1, 3, 4, 8, 16, 19};
    char *text = NEW(char, TEXT_BYTES);
    drawn_job j = {d, fmemopen(text, TEXT_BYTES, "w"), .usual_dim = dims[roll(d, COUNT_OF(dims))]};
    int64_t label_count = 1 + roll(d, 3);
    int64_t block_count = roll(d, MAX_BLOCKS + 1);
    draw_tables(&j);
    draw_data(&j, label_count);
    fprintf(j.text, "model:\n  type: graph\n  precision: %s\n  dropout: %g\n%s", precision_name,
            roll(d, 5) ? 0 : 0.2, block_count ? "  blocks:\n" : "");
    for (int64_t block = 0; block < block_count; block++) {
        draw_block(&j, block);
    }
    fprintf(j.text, "  heads:\n");
    for (int64_t label = label_count - 1; label >= 0; label--) {
        draw_head(&j, label, label == 0);
    }
    fclose(j.text);
    return text;
}

static float draw_label(dice *d, loss_kind loss)
{
    if (loss == LOSS_LOGISTIC) {
        return roll(d, 4) ? (float)(roll(d, 4) == 0) : (float)roll(d, 10) / 10;
    }
    return (float)roll(d, 7) / 2 - (loss == LOSS_SQUARED ? 1.0F : 0);
}

sb_matrix random_labels(dice *d, const model_config *model, int64_t sample_count)
{
    static const int64_t missing_of_ten[] = {0, 0, 0, 0, 1, 3, 3, 7, 7, 10};
    int64_t count = model->label_count;
    sb_matrix labels = matrix_of(NEW(float, (sample_count * count)), sample_count, count);
    for (int64_t k = 0; k < count; k++) {
        int64_t missing = missing_of_ten[roll(d, COUNT_OF(missing_of_ten))];
        for (int64_t i = 0; i < sample_count; i++) {
            matrix_row(labels, i)[k] =
                roll(d, 10) < missing ? NAN : draw_label(d, model->label_losses[k]);
        }
    }
    return labels;
}

void randomise_weights(dice *d, const tensor_list *tensors)
{
    for (const dense_tensor *t = tensors->first; t; t = t->next) {
        const float *drawn = roll_floats(d, t->rows * t->columns);
        bool is_bias = strstr(t->name, "bias");
        for (int64_t i = 0; i < t->rows * t->columns; i++) {
            t->weights.data[i] = t->fixed  ? 1.25F + drawn[i] / 2
                                 : is_bias ? (roll(d, 4) ? 0.7F : -0.7F) + drawn[i] / 4
                                           : drawn[i] / sqrtf((float)t->columns);
        }
    }
}
