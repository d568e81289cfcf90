/* The rules of lookups: misuse is an error on all ranks, and costs nothing that was done right. */
#include <math.h>

#include "ranks/world.h"

enum { DIM = 4, ROWS = 14 };

static const char *const FEATURES[] = {"user", "item"};

/* One table for both features, whose weights start as zeros. SGD at a rate of 1 then leaves minus
 * the sum of the gradients. */
static sb_collection *new_tables(void)
{
    sb_table table = {
        sizeof table,          "t", ROWS, DIM, FEATURES, 2, .sharding = SB_SHARDING_ROW_WISE,
        .has_init_range = true};
    return new_collection(world, &table, 1, (sb_optimizer){.lr = 1}, SB_DEDUP_AUTO);
}

/* One sample. */
static sb_batch *batch_with(int feature, int64_t id)
{
    return batch_of(one_id_bags(&FEATURES[feature], 1, &id, 1));
}

static sb_matrix filled(int64_t columns, float value)
{
    sb_matrix m = new_matrix(1, columns);
    for (int64_t i = 0; i < columns; i++) {
        m.data[i] = value;
    }
    return m;
}

static sb_lookup *begun(sb_collection *c, int64_t id)
{
    sb_lookup *l = NULL;
    MUST(sb_lookup_begin(c, batch_with(0, id), &l));
    return l;
}

static sb_lookup *pooled(sb_collection *c, int64_t id)
{
    sb_lookup *l = begun(c, id);
    MUST(sb_lookup_wait(l, filled(DIM, 0)));
    return l;
}

/* The gradient that each rank has given the row in all. */
static float gradient_of(sb_collection *c, int64_t id)
{
    sb_matrix row = new_matrix(1, DIM);
    MUST(sb_collection_read_rows(c, 0, (sb_ints){&id, 1, SB_INT64}, row, NULL));
    return -row.data[0] / (float)world->size;
}

static void a_backward_reaches_the_rows_of_its_own_lookup_and_waits_for_the_step(void)
{
    sb_collection *c = new_tables();
    sb_lookup *first = pooled(c, 1);
    sb_lookup *second = pooled(c, 13);
    MUST(sb_lookup_backward(first, filled(DIM, 2)));
    ASSERT_REFUSED(sb_collection_step(c), "a lookup awaits its backward");
    CU_ASSERT(gradient_of(c, 1) == 0 && sb_collection_steps(c) == 0);
    MUST(sb_lookup_discard(second));
    MUST(sb_collection_step(c));
    CU_ASSERT(gradient_of(c, 1) == 2 && gradient_of(c, 13) == 0);
}

static void a_call_out_of_turn_is_refused_and_the_lookup_goes_on(void)
{
    sb_collection *c = new_tables();
    sb_matrix ones = filled(DIM, 1);
    sb_feature_vectors v = {.struct_size = sizeof v};
    sb_lookup *l = begun(c, 3);
    ASSERT_REFUSED(sb_lookup_backward(l, ones), "call sb_lookup_wait first");
    ASSERT_REFUSED(sb_lookup_feature(l, 0, 0, &v), "call sb_lookup_wait first");
    ASSERT_REFUSED(sb_lookup_wait(l, filled(is_last_rank() ? 2 * DIM : DIM, 0)),
                   "must hold [1, 4]");
    MUST(sb_lookup_wait(l, filled(DIM, 0)));
    ASSERT_REFUSED(sb_lookup_wait(l, ones), "waited for already");
    ASSERT_REFUSED(sb_lookup_feature(l, 0, 0, &v), "is in the pooled output");
    ASSERT_REFUSED(sb_lookup_columns(l, 0, 1, ones, &v.vectors), "\"item\": is not in this lookup");
    ASSERT_REFUSED(sb_lookup_backward_weighted(l, ones, ones.data, 1),
                   "not begun with weight_gradients");
    ASSERT_FAILS(sb_lookup_backward(l, filled(DIM, is_last_rank() ? NAN : 1)), SB_ERROR_DIVERGED,
                 "feature \"user\": the gradient is not finite");
    MUST(sb_lookup_backward(l, ones));
    MUST(sb_collection_step(c));
    CU_ASSERT(gradient_of(c, 3) == 1);
}

static void a_handle_that_has_ended_never_stands_for_a_later_lookup(void)
{
    sb_collection *c = new_tables();
    sb_matrix ones = filled(DIM, 1);
    sb_lookup *old = pooled(c, 3);
    MUST(sb_lookup_backward(old, ones));
    ASSERT_REFUSED(sb_lookup_backward(old, ones), "has ended");
    ASSERT_REFUSED(sb_lookup_discard(old), "has ended");
    MUST(sb_collection_step(c));
    sb_lookup *later = pooled(c, 4);
    ASSERT_REFUSED(sb_lookup_backward(is_last_rank() ? old : later, ones), "has ended");
    ASSERT_REFUSED(sb_lookup_wait(old, ones), "has ended");
    ASSERT_REFUSED(sb_lookup_shape(old, &ones), "has ended");
    ASSERT_REFUSED(sb_lookup_wait(NULL, ones), "the lookup is NULL");
    MUST(sb_lookup_discard(NULL));
    MUST(sb_lookup_backward(later, ones));
    MUST(sb_collection_step(c));
    CU_ASSERT(gradient_of(c, 3) == 1 && gradient_of(c, 4) == 1);
}

static void bad_options_are_refused(void)
{
    sb_collection *c = new_tables();
    sb_matrix ones = filled(DIM, 1);
    sb_lookup *l = NULL;
    sb_lookup_options options = {sizeof options, (const char *[]){"item", "usr"},
                                 .feature_count = 2};
    ASSERT_REFUSED(sb_lookup_begin_with(c, batch_with(0, 1), &options, &l), "a feature \"usr\"");
    options.feature_count = 1;
    ASSERT_REFUSED(sb_lookup_begin_with(c, batch_with(0, 1), &options, &l), "is not in the batch");
    CU_ASSERT_PTR_NULL(l);

    options.no_gradient = true;
    MUST(sb_lookup_begin_with(c, batch_with(1, 1), &options, &l));
    MUST(sb_lookup_wait(l, filled(DIM, 0)));
    ASSERT_REFUSED(sb_lookup_backward(l, ones), "begun with no_gradient");

    options = (sb_lookup_options){sizeof options, .weight_gradients = true};
    MUST(sb_lookup_begin_with(c, batch_with(1, 1), &options, &l));
    MUST(sb_lookup_wait(l, filled(DIM, 0)));
    ASSERT_REFUSED(sb_lookup_backward_weighted(l, ones, ones.data, 1 + is_last_rank()),
                   "has 1 values, but there is room for 2");
    ASSERT_REFUSED(sb_collection_scale_gradients(c, is_last_rank() ? NAN : 1), "must be from 0");
    sb_optimizer adam = {sizeof adam, SB_OPTIMIZER_ADAM, .lr = 1};
    ASSERT_REFUSED(sb_collection_set_optimizer(c, 0, &adam), "is sgd, and cannot become adam");
}

static void ranks_that_disagree_are_told_how(void)
{
    if (world->size == 1) {
        return;
    }
    sb_collection *c = new_tables();
    sb_matrix ones = filled(DIM, 1);
    sb_lookup *l = NULL;
    ASSERT_REFUSED(sb_lookup_begin(c, batch_with(is_last_rank(), 1), &l),
                   "different lookups: features: user: rank 0 has \"looked up\"");
    sb_lookup *both[] = {pooled(c, 1), pooled(c, 2)};
    ASSERT_REFUSED(sb_lookup_backward(both[is_last_rank()], ones),
                   "sb_lookup_backward on lookup 2 of collection");
    MUST(sb_lookup_backward(both[0], ones));
    MUST(is_last_rank() ? SB_OK : sb_lookup_discard(both[1]));
    ASSERT_REFUSED(sb_collection_step(c), "a lookup awaits its backward");
    MUST(is_last_rank() ? sb_lookup_discard(both[1]) : SB_OK);
    ASSERT_REFUSED(sb_collection_scale_gradients(c, is_last_rank()), "different scales");
    sb_optimizer sgd = {sizeof sgd, .lr = 1 + is_last_rank()};
    ASSERT_REFUSED(sb_collection_set_optimizer(c, 0, &sgd), "different optimizers: lr");
    MUST(sb_collection_step(c));
    CU_ASSERT(gradient_of(c, 1) == 1 && gradient_of(c, 2) == 0);
}

/* Each gradient alone is harmless. */
static void a_step_that_would_overflow_keeps_its_gradients_for_scaling(void)
{
    sb_collection *c = new_tables();
    for (int i = 0; i < 16; i++) {
        MUST(sb_lookup_backward(pooled(c, 5), filled(DIM, 0x1p124F)));
    }
    ASSERT_FAILS(sb_collection_step(c), SB_ERROR_DIVERGED, "the update of id 5 is not finite");
    MUST(sb_collection_scale_gradients(c, 0x1p-124));
    MUST(sb_collection_step(c));
    CU_ASSERT(gradient_of(c, 5) == 16 && sb_collection_steps(c) == 1);
}

static void a_gradient_that_scaling_has_made_infinite_never_reaches_a_row(void)
{
    sb_collection *c = new_tables();
    MUST(sb_lookup_backward(pooled(c, 5), filled(DIM, 1e10F)));
    MUST(sb_collection_scale_gradients(c, 1e30));
    MUST(sb_collection_scale_gradients(c, 1e-35));
    ASSERT_FAILS(sb_collection_step(c), SB_ERROR_DIVERGED, "the update of id 5 is not finite");
    MUST(sb_collection_discard_gradients(c));
    MUST(sb_collection_step(c));
    CU_ASSERT(gradient_of(c, 5) == 0);
}

static void the_short_way_shares_a_step_with_handles(void)
{
    sb_collection *c = new_tables();
    sb_matrix wide = filled(INT64_C(2) * DIM, 1);
    MUST(sb_lookup_backward(pooled(c, 6), filled(DIM, 1)));
    MUST(forward(c, one_id_bags(FEATURES, 2, (int64_t[]){6}, 1), new_matrix(1, wide.columns)));
    sb_lookup *open = pooled(c, 6);
    ASSERT_REFUSED(sb_collection_backward(c, wide), "a lookup awaits its backward");
    MUST(sb_lookup_backward(open, filled(DIM, 4)));
    MUST(sb_collection_backward(c, wide));
    CU_ASSERT(gradient_of(c, 6) == 1 + 2 + 4 && sb_collection_steps(c) == 1);
}

static void the_sequences_of_a_forward_outlast_its_step_and_a_later_lookup(void)
{
    sb_table table = {sizeof table, "t", ROWS, DIM, FEATURES, 1, .pooling = SB_POOLING_NONE};
    sb_collection *c = new_collection(world, &table, 1, (sb_optimizer){.lr = 1}, SB_DEDUP_AUTO);
    sb_sequence sequence = {.struct_size = sizeof sequence};
    sb_lookup *later = NULL;
    MUST(forward(c, one_id_bags(FEATURES, 1, (int64_t[]){6}, 1), (sb_matrix){0}));
    MUST(sb_collection_backward(c, (sb_matrix){0}));
    MUST(sb_lookup_begin(c, batch_of(one_id_bags(FEATURES, 1, (int64_t[]){1, 2}, 2)), &later));
    MUST(sb_lookup_wait(later, (sb_matrix){0}));
    MUST(sb_collection_sequence(c, 0, 0, &sequence));
    CU_ASSERT_EQUAL(sequence.vectors.rows, 1);
}

static void a_lookup_that_is_begun_ahead_takes_over_the_rows_of_one_that_has_ended(void)
{
    sb_table table = {sizeof table, "t", ROWS, DIM, FEATURES, 1, .pooling = SB_POOLING_NONE};
    sb_collection *c = new_collection(world, &table, 1, (sb_optimizer){.lr = 1}, SB_DEDUP_AUTO);
    sb_lookup *lookups[] = {begun(c, 1), begun(c, 2), begun(c, 3)};
    const float *rows[COUNT_OF(lookups)];
    for (int i = 0; i < COUNT_OF(lookups); i++) {
        sb_feature_vectors found = {.struct_size = sizeof found};
        MUST(i == 2 ? sb_lookup_discard(lookups[1]) : SB_OK);
        MUST(sb_lookup_wait(lookups[i], (sb_matrix){0}));
        MUST(sb_lookup_feature(lookups[i], 0, 0, &found));
        rows[i] = found.vectors.data;
    }
    CU_ASSERT(rows[1] != rows[0] && rows[2] == rows[1]);
}

static void a_load_is_refused_in_mid_step_and_ends_a_forward_of_the_short_way(void)
{
    sb_collection *c = new_tables();
    sb_matrix wide = filled(INT64_C(2) * DIM, 1);
    const char *folder = common_path("checkpoint");
    MUST(sb_checkpoint_save(c, folder, NULL));
    sb_lookup *ahead = begun(c, 2);
    sb_lookup *l = pooled(c, 1);
    ASSERT_REFUSED(sb_checkpoint_load(c, folder, NULL), "in mid-step");
    MUST(sb_lookup_backward(l, filled(DIM, 1)));
    ASSERT_REFUSED(sb_checkpoint_load(c, folder, NULL), "in mid-step");
    MUST(sb_collection_step(c));

    MUST(forward(c, one_id_bags(FEATURES, 2, (int64_t[]){1}, 1), new_matrix(1, wide.columns)));
    MUST(sb_checkpoint_load(c, folder, NULL));
    ASSERT_REFUSED(sb_collection_backward(c, wide), "needs a successful forward");
    MUST(sb_lookup_wait(ahead, filled(DIM, 0)));
    MUST(sb_lookup_backward(ahead, filled(DIM, 3)));
    MUST(sb_collection_step(c));
    CU_ASSERT(gradient_of(c, 1) == 0 && gradient_of(c, 2) == 3);
}

static void a_view_of_the_keys_is_stale_once_a_lookup_has_admitted_one(void)
{
    sb_table table = {sizeof table, "t", ROWS, DIM, FEATURES, 2, .keyed = true};
    sb_collection *c = new_collection(world, &table, 1, (sb_optimizer){.lr = 1}, SB_DEDUP_AUTO);
    sb_state *view = NULL;
    MUST(sb_state_create(c, &view));
    MUST(sb_lookup_discard(pooled(c, 99)));
    ASSERT_REFUSED(sb_state_commit(view, 0, SEED), "has admitted ids since");
    sb_state_destroy(view);
}

/* The collection comes back to the view's step, with other keys. */
static void a_view_is_stale_after_a_step_and_after_a_load(void)
{
    sb_table table = {sizeof table, "t", ROWS, DIM, FEATURES, 2, .keyed = true};
    sb_collection *saved = new_collection(world, &table, 1, (sb_optimizer){.lr = 1}, SB_DEDUP_AUTO);
    sb_collection *c = new_collection(world, &table, 1, (sb_optimizer){.lr = 1}, SB_DEDUP_AUTO);
    const char *folder = common_path("checkpoint");
    MUST(sb_collection_write_rows(saved, 0, (sb_ints){&(int64_t){99}, 1, SB_INT64},
                                  filled(DIM, -(float)world->size)));
    MUST(sb_checkpoint_save(saved, folder, NULL));
    sb_state *view = NULL;
    MUST(sb_state_create(c, &view));
    MUST(sb_collection_step(c));
    ASSERT_REFUSED(sb_state_read(view, NULL), "since the view was made");
    MUST(sb_checkpoint_load(c, folder, NULL));
    ASSERT_REFUSED(sb_state_commit(view, 0, SEED), "since the view was made");
    CU_ASSERT(gradient_of(c, 99) == 1);
    sb_state_destroy(view);
}

static void a_batch_with_no_keys_looks_nothing_up(void)
{
    sb_collection *c = new_tables();
    sb_lookup *l = NULL;
    MUST(sb_lookup_begin(c, batch_of((sb_batch_arrays){.struct_size = sizeof(sb_batch_arrays)}),
                         &l));
    MUST(sb_lookup_wait(l, (sb_matrix){0}));
    MUST(sb_lookup_backward(l, (sb_matrix){0}));
    MUST(sb_collection_step(c));
    CU_ASSERT(sb_collection_steps(c) == 1 && gradient_of(c, 0) == 0);
}

/* On one rank, since thousands of collectives are slow where ranks share a core. */
static void lookups_are_limited_and_an_open_handle_outlives_all_later_ones(void)
{
    enum { LIMIT = 4096, HANDLES = 16384 };
    if (world->size > 1) {
        return;
    }
    sb_collection *c = new_tables();
    sb_batch *batch = batch_with(0, 8);
    sb_lookup *first = begun(c, 7);
    sb_lookup *l = NULL;
    for (int i = 0; i < HANDLES; i++) {
        MUST(sb_lookup_begin(c, batch, &l));
        MUST(sb_lookup_discard(l));
    }
    for (int i = 1; i < LIMIT; i++) {
        MUST(sb_lookup_backward(pooled(c, 8), filled(DIM, 1)));
    }
    ASSERT_REFUSED(sb_lookup_begin(c, batch, &l), "4096 lookups are open or await the step");
    MUST(sb_lookup_wait(first, filled(DIM, 0)));
    MUST(sb_lookup_backward(first, filled(DIM, 1)));
    MUST(sb_collection_step(c));
    CU_ASSERT(gradient_of(c, 7) == 1 && gradient_of(c, 8) == LIMIT - 1);
}

const CU_TestInfo HANDLE_TESTS[] = {
    TEST(a_backward_reaches_the_rows_of_its_own_lookup_and_waits_for_the_step),
    TEST(a_call_out_of_turn_is_refused_and_the_lookup_goes_on),
    TEST(a_handle_that_has_ended_never_stands_for_a_later_lookup),
    TEST(bad_options_are_refused),
    TEST(ranks_that_disagree_are_told_how),
    TEST(a_step_that_would_overflow_keeps_its_gradients_for_scaling),
    TEST(a_gradient_that_scaling_has_made_infinite_never_reaches_a_row),
    TEST(the_short_way_shares_a_step_with_handles),
    TEST(the_sequences_of_a_forward_outlast_its_step_and_a_later_lookup),
    TEST(a_lookup_that_is_begun_ahead_takes_over_the_rows_of_one_that_has_ended),
    TEST(a_load_is_refused_in_mid_step_and_ends_a_forward_of_the_short_way),
    TEST(a_view_of_the_keys_is_stale_once_a_lookup_has_admitted_one),
    TEST(a_view_is_stale_after_a_step_and_after_a_load),
    TEST(a_batch_with_no_keys_looks_nothing_up),
    TEST(lookups_are_limited_and_an_open_handle_outlives_all_later_ones),
    CU_TEST_INFO_NULL,
};
