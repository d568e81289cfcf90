/* Steps of several lookups, in any order and form, against the single-process reference. */
#include "ranks/drawn.h"
#include "support/random_batch.h"

enum { STEPS = 4, MOST_IN_A_STEP = 4 };
static const double TOLERANCE = 1e-4;

typedef enum stage { UNUSED, DRAWN, BEGUN, POOLED } stage;
typedef enum fate { GETS_BACKWARD, DISCARDED_BEGUN, DISCARDED_POOLED } fate;

/* One lookup. Every rank draws every rank's batch for the reference, and looks up its own. */
typedef struct trip {
    stage stage;
    fate fate;
    sb_lookup_options options;
    bool is_chosen[DRAWN_FEATURE_COUNT];
    sb_batch_arrays *batches;
    int64_t *sample_counts;

    /* On this rank. */
    sb_lookup *handle;
    sb_matrix pooled;
    sb_matrix gradient;
    double *weight_gradient;
} trip;

static bool has_feature(const trip *t, const sb_table *table, int64_t feature)
{
    return t->is_chosen[table->features - DRAWN_FEATURES + feature];
}

/* The chosen features are either named, in a batch of all, or are all that the batch has. */
static trip draw_trip(drawn_case *c)
{
    dice *d = &c->dice;
    trip t = {DRAWN, roll(d, 4) ? GETS_BACKWARD : (fate)(1 + roll(d, 2)),
              .options = {sizeof t.options, .no_gradient = roll(d, 6) == 0}};
    t.options.unexpanded = roll(d, 3) == 0;
    t.options.weight_gradients = roll(d, 3) == 0;
    t.options.gradient_scale = roll(d, 2) ? 0.25 : 1;
    t.fate = t.options.no_gradient && t.fate == GETS_BACKWARD ? DISCARDED_POOLED : t.fate;
    for (int i = 0; i < DRAWN_FEATURE_COUNT; i++) {
        t.is_chosen[i] = roll(d, 3) > 0;
    }
    int64_t table_count = c->reference.table_count;
    sb_table *readers = NEW(sb_table, table_count * DRAWN_FEATURE_COUNT);
    const char **names = NEW(const char *, table_count *DRAWN_FEATURE_COUNT);
    int64_t count = 0;
    for (const sb_table *table = c->tables; table < c->tables + table_count; table++) {
        for (int64_t f = 0; f < table->feature_count; f++) {
            names[count] = table->features[f];
            readers[count] = *table;
            readers[count].features = &names[count];
            readers[count].feature_count = 1;
            count += has_feature(&t, table, f);
        }
    }
    bool is_named = roll(d, 2);
    t.options.features = is_named ? names : NULL;
    t.options.feature_count = is_named ? count : 0;
    t.batches = NEW(sb_batch_arrays, world->size);
    t.sample_counts = NEW(int64_t, world->size);
    for (int rank = 0; rank < world->size; rank++) {
        t.sample_counts[rank] = roll(d, 5) ? roll(d, 16) : 0;
        t.batches[rank] = random_batch(d, is_named ? c->tables : readers,
                                       is_named ? table_count : count, t.sample_counts[rank]);
    }
    return t;
}

/* The library gets a copy of the batch, which is gone once the call has returned. */
static void begin(drawn_case *c, trip *t)
{
    sb_batch_arrays arrays = t->batches[world->rank];
    sb_batch *copy = NULL;
    MUST(sb_batch_permute(batch_of(arrays), arrays.keys, arrays.key_count, &copy));
    MUST(sb_lookup_begin_with(c->collection, copy, &t->options, &t->handle));
    sb_batch_destroy(copy);
    t->stage = BEGUN;
}

/* Where the library has put a feature's vectors, and wants their gradients. */
static sb_feature_vectors vectors_of_feature(const trip *t, const drawn_case *c, int64_t table,
                                             int64_t feature, int64_t *column)
{
    sb_feature_vectors v = {.struct_size = sizeof v};
    if (t->options.unexpanded || c->tables[table].pooling == SB_POOLING_NONE) {
        MUST(sb_lookup_feature(t->handle, table, feature, &v));
        CU_ASSERT(t->options.unexpanded || !v.inverse);
        CU_ASSERT_EQUAL(v.offsets ? v.offsets[v.bag_count] : v.bag_count, v.vectors.rows);
        CU_ASSERT_EQUAL(v.gradient.rows, t->options.no_gradient ? 0 : v.vectors.rows);
        return v;
    }
    MUST(sb_lookup_columns(t->handle, table, feature, t->pooled, &v.vectors));
    MUST(sb_lookup_columns(t->handle, table, feature, t->gradient, &v.gradient));
    CU_ASSERT(t->pooled.rows == 0 || v.vectors.data == t->pooled.data + *column);
    *column += c->tables[table].dim;
    return v;
}

/* Passes one feature of one rank's samples through the reference. With `v`, it is this rank's: the
 * library's vectors are checked, and the same gradients are added to the library's. */
static void pass_feature(dice *d, const trip *t, const reference_table *table, const char *feature,
                         int rank, const sb_feature_vectors *v)
{
    int64_t dim = table->table.dim;
    bool is_pooled = table->table.pooling != SB_POOLING_NONE;
    bool all_agree = true;
    for (int64_t sample = 0; sample < t->sample_counts[rank]; sample++) {
        range ids = ids_of_sample(&t->batches[rank], feature, sample);
        for (int64_t i = 0; i < (is_pooled ? 1 : range_size(ids)); i++) {
            reference_trip one = {NEW(double, dim),
                                  t->fate == GETS_BACKWARD ? roll_floats(d, dim) : NULL,
                                  v ? t->weight_gradient : NULL};
            reference_pass_bag(table, &t->batches[rank],
                               is_pooled ? ids : (range){ids.begin + i, ids.begin + i + 1}, one);
            if (!v) {
                continue;
            }
            int64_t bag = v->inverse ? v->inverse[sample] : sample;
            int64_t row = is_pooled ? bag : v->offsets[bag] + i;
            all_agree =
                all_agree && all_close(matrix_row(v->vectors, row), one.pooled, dim, TOLERANCE);
            for (int64_t column = 0; one.gradient && column < dim; column++) {
                matrix_row(v->gradient, row)[column] +=
                    one.gradient[column] / (float)t->options.gradient_scale;
            }
        }
    }
    CU_ASSERT(all_agree);
}

static void see_feature(const reference *r, const trip *t, const reference_table *table,
                        const char *feature)
{
    for (int rank = 0; rank < world->size; rank++) {
        for (int64_t sample = 0; sample < t->sample_counts[rank]; sample++) {
            reference_see_bag(r, table, &t->batches[rank],
                              ids_of_sample(&t->batches[rank], feature, sample));
        }
    }
}

/* The reference takes the gradient at once: no weight changes before the step. */
static void wait_for(drawn_case *c, trip *t)
{
    const reference *r = &c->reference;
    sb_matrix shape;
    MUST(sb_lookup_shape(t->handle, &shape));
    CU_ASSERT_EQUAL(shape.rows, t->sample_counts[world->rank]);
    t->pooled =
        matrix_of(roll_floats(&(dice){0}, shape.rows * shape.columns), shape.rows, shape.columns);
    t->gradient = new_matrix(shape.rows, shape.columns);
    t->weight_gradient = NEW(double, t->batches[world->rank].values.count);
    MUST(sb_lookup_wait(t->handle, t->pooled));
    t->stage = POOLED;

    int64_t column = 0;
    for (int64_t number = 0; number < r->table_count; number++) {
        const sb_table *table = &c->tables[number];
        for (int64_t f = 0; !t->options.no_gradient && f < table->feature_count; f++) {
            if (has_feature(t, table, f)) {
                see_feature(r, t, &r->tables[number], table->features[f]);
            }
        }
        for (int64_t f = 0; f < table->feature_count; f++) {
            if (!has_feature(t, table, f)) {
                continue;
            }
            sb_feature_vectors v = vectors_of_feature(t, c, number, f, &column);
            for (int rank = 0; rank < world->size; rank++) {
                pass_feature(&c->dice, t, &r->tables[number], table->features[f], rank,
                             rank == world->rank ? &v : NULL);
            }
        }
    }
    CU_ASSERT_EQUAL(shape.columns, column);
}

static void end(trip *t)
{
    if (t->fate != GETS_BACKWARD) {
        MUST(sb_lookup_discard(t->handle));
    } else if (t->options.weight_gradients) {
        int64_t count = t->batches[world->rank].values.count;
        float *of_weights = count ? roll_floats(&(dice){0}, count) : NULL;
        MUST(sb_lookup_backward_weighted(t->handle, t->gradient, of_weights, count));
        CU_ASSERT(all_close(of_weights, t->weight_gradient, count, 10 * TOLERANCE));
    } else {
        MUST(sb_lookup_backward(t->handle, t->gradient));
    }
    t->stage = UNUSED;
}

static void advance(drawn_case *c, trip *t)
{
    if (t->stage == DRAWN) {
        begin(c, t);
    } else if (t->stage == BEGUN && t->fate != DISCARDED_BEGUN) {
        wait_for(c, t);
    } else if (t->stage != UNUSED) {
        end(t);
    }
}

static void assert_norm(drawn_case *c)
{
    double norm = -1;
    double expected = reference_gradient_norm(&c->reference);
    MUST(sb_collection_gradient_norm(c->collection, &norm));
    CU_ASSERT_DOUBLE_EQUAL(norm, expected, TOLERANCE * (1 + expected));
}

static void change_an_optimizer(drawn_case *c)
{
    int64_t number = roll(&c->dice, c->reference.table_count);
    sb_table *table = &c->reference.tables[number].table;
    sb_optimizer *changed = NEW(sb_optimizer, 1);
    *changed = (sb_optimizer){sizeof *changed,
                              (table->optimizer ? table->optimizer : &c->reference.optimizer)->type,
                              .lr = 0.01 * (double)roll(&c->dice, 8), .eps = 0.02};
    if (changed->type == SB_OPTIMIZER_ADAM) {
        changed->has_betas = true;
        changed->betas[0] = 0.25 * (double)roll(&c->dice, 4);
        changed->betas[1] = 0.8;
    }
    table->optimizer = changed;
    MUST(sb_collection_set_optimizer(c->collection, number, changed));
}

static void step_in_any_way(drawn_case *c)
{
    if (roll(&c->dice, 2)) {
        assert_norm(c);
    }
    if (roll(&c->dice, 3) == 0) {
        MUST(sb_collection_scale_gradients(c->collection, 0.375));
        reference_scale_gradients(&c->reference, 0.375);
        assert_norm(c);
    }
    if (roll(&c->dice, 8) == 0) {
        MUST(sb_collection_discard_gradients(c->collection));
        reference_discard_gradients(&c->reference);
    }
    if (roll(&c->dice, 3) == 0) {
        change_an_optimizer(c);
    }
    MUST(sb_collection_step(c->collection));
    reference_update(&c->reference);
    CU_ASSERT_EQUAL(sb_collection_steps(c->collection), c->reference.steps);
    CU_ASSERT(has_weights_of(c->collection, &c->reference, TOLERANCE));
}

/* A lookup that has only begun, or has no gradient, may stay open during a step. Some are still
 * open when the collection is destroyed. */
static void assert_steps(drawn_case *c)
{
    trip trips[MOST_IN_A_STEP] = {0};
    for (int step = 0; step < STEPS; step++) {
        int64_t count = 1 + roll(&c->dice, MOST_IN_A_STEP);
        for (int64_t i = 0; i < count; i++) {
            trips[i] = trips[i].stage == UNUSED ? draw_trip(c) : trips[i];
        }
        for (int64_t move = 0; move < 5 * count; move++) {
            advance(c, &trips[roll(&c->dice, count)]);
        }
        for (trip *t = trips; t < trips + MOST_IN_A_STEP; t++) {
            if (t->stage == POOLED && !t->options.no_gradient) {
                end(t);
            }
        }
        step_in_any_way(c);
    }
}

static void any_lookups_in_any_order_equal_the_reference(void)
{
    for_drawn_cases(world->size <= 2 ? 3 : 1, assert_steps);
}

const CU_TestInfo LOOKUP_TESTS[] = {
    TEST(any_lookups_in_any_order_equal_the_reference),
    CU_TEST_INFO_NULL,
};
