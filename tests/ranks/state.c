/* A collection's state: as arrays, in checkpoints and in saved files. */
#include <math.h>

#include <shardbag/state.h>

#include "base/draft.h"
#include "base/folder.h"
#include "embed/collection.h"
#include "format/safetensors.h"
#include "ranks/course.h"

enum { DIM = 16, ROWS = 3100, SAMPLES = 600, HALF_WAY = 4 };
enum { PLAIN, BF16, KEYED, FROZEN, TABLE_COUNT };

static const sb_save_options WITH_STATE = {sizeof WITH_STATE, .with_state = true};
static const char *const TABLE_NAMES[] = {"plain", "bf16", "keyed", "frozen"};

/* The keyed table counts its ids, and forgets some. */
static sb_table *new_tables(sb_sharding sharding)
{
    sb_table *tables = NEW(sb_table, TABLE_COUNT);
    for (int t = 0; t < TABLE_COUNT; t++) {
        tables[t] = (sb_table){sizeof(sb_table), TABLE_NAMES[t], ROWS, DIM, .sharding = sharding};
    }
    tables[BF16].dtype = SB_BF16;
    tables[KEYED].keyed = true;
    tables[KEYED].min_count = 2;
    tables[KEYED].evict_after = 3;
    tables[KEYED].sharding = sharding == SB_SHARDING_DATA_PARALLEL ? SB_SHARDING_AUTO : sharding;
    tables[FROZEN].frozen = true;
    return tables;
}

static sb_collection *new_seeded(sb_context *context, const sb_table *tables,
                                 sb_optimizer_type type, uint64_t seed)
{
    sb_optimizer optimizer = {sizeof optimizer, type, .lr = 0.1};
    return new_collection_of(
        context, (sb_collection_options){0, tables, TABLE_COUNT, &optimizer, .seed = seed});
}

static sb_collection *new_stateful(sb_context *context, sb_optimizer_type type,
                                   sb_sharding sharding)
{
    return new_seeded(context, new_tables(sharding), type, UINT64_MAX - 7);
}

/* The global batch depends on the step and the seed alone. Gradients are small whole numbers, so
 * their sums are exact under any plan. */
static void take_steps(sb_collection *c, int64_t count)
{
    const sb_context *context = collection_context(c);
    range own = range_share(SAMPLES, context->rank, context->size);
    for (int64_t step = 0; step < count; step++) {
        dice d = {.seed = sb_collection_seed(c) + (uint64_t)sb_collection_steps(c)};
        int64_t *ids = NEW(int64_t, SAMPLES);
        sb_matrix gradient = new_matrix(SAMPLES, sb_collection_width(c));
        for (int64_t i = 0; i < SAMPLES; i++) {
            ids[i] = roll(&d, ROWS);
        }
        for (int64_t i = 0; i < gradient.rows * gradient.columns; i++) {
            gradient.data[i] = (float)(roll(&d, 9) - 4);
        }
        MUST(forward(c, one_id_bags(TABLE_NAMES, TABLE_COUNT, ids + own.begin, range_size(own)),
                     new_matrix(range_size(own), gradient.columns)));
        MUST(sb_collection_backward(c, matrix_rows(gradient, own)));
    }
}

/* One whose every array, step and seed differ from those of new_stateful. */
static sb_collection *new_other(sb_context *context, sb_optimizer_type type, sb_sharding sharding)
{
    sb_collection *c = new_seeded(context, new_tables(sharding), type, 1000);
    take_steps(c, 2);
    return c;
}

static sb_matrix all_rows(sb_collection *c, int64_t table)
{
    int64_t *ids = NEW(int64_t, ROWS);
    sb_matrix rows = new_matrix(ROWS, DIM);
    for (int64_t id = 0; id < ROWS; id++) {
        ids[id] = id;
    }
    MUST(sb_collection_read_rows(c, table, (sb_ints){ids, ROWS, SB_INT64}, rows, NULL));
    return rows;
}

static sb_key_counts key_counts_of(const sb_collection *c)
{
    sb_key_counts counts = {.struct_size = sizeof counts};
    MUST(sb_collection_key_counts(c, KEYED, &counts));
    return counts;
}

static void check_both_train_alike(sb_collection *a, sb_collection *b)
{
    CU_ASSERT_EQUAL(sb_collection_steps(a), sb_collection_steps(b));
    take_steps(a, 2);
    take_steps(b, 2);
    for (int64_t table = 0; table < TABLE_COUNT; table++) {
        CU_ASSERT(have_same_bits(all_rows(a, table), all_rows(b, table)));
    }
    sb_key_counts counts[] = {key_counts_of(a), key_counts_of(b)};
    CU_ASSERT(counts[0].rows > 0 && counts[0].rows == counts[1].rows);
    CU_ASSERT(counts[0].waiting > 0 && counts[0].waiting == counts[1].waiting);
}

static void destroy_view(void *state)
{
    sb_state_destroy(state);
}

static sb_state *view_of(sb_collection *c)
{
    sb_state *state = NULL;
    MUST(sb_state_create(c, &state));
    MUST(arena_defer(&test_memory, destroy_view, state));
    return state;
}

static sb_array array_at(const sb_state *state, int64_t index)
{
    sb_array array = {.struct_size = sizeof array};
    MUST(sb_state_array(state, index, &array));
    return array;
}

static sb_slice own_slice(const sb_state *state, int64_t array, int64_t index)
{
    sb_slice slice = {.struct_size = sizeof slice};
    MUST(sb_state_slice(state, array, index, &slice));
    return slice;
}

static int64_t bytes_of(sb_slice slice)
{
    const int64_t bytes[] = {
        [SB_VALUE_FP32] = 4, [SB_VALUE_BF16] = 2, [SB_VALUE_INT32] = 4, [SB_VALUE_INT64] = 8};
    return slice.rows * slice.columns * bytes[slice.type];
}

/* Zeros for some whole rows of an array. */
static sb_slice new_slice(const sb_state *state, const char *name, range rows)
{
    int64_t index = sb_state_find_array(state, name);
    sb_array array = array_at(state, index);
    sb_slice slice = {sizeof slice,      index, rows.begin, range_size(rows), 0, array.columns,
                      .type = array.type};
    slice.data = NEW(char, bytes_of(slice));
    return slice;
}

static uint64_t local_digest(sb_collection *c)
{
    const sb_state *state = view_of(c);
    uint64_t digest = random_bits(sb_collection_seed(c), (uint64_t)sb_collection_steps(c));
    for (int64_t a = 0; a < sb_state_array_count(state); a++) {
        for (int64_t i = 0; i < array_at(state, a).slice_count; i++) {
            sb_slice slice = own_slice(state, a, i);
            digest = random_bits(digest, hash_span((span){slice.data, bytes_of(slice)}));
        }
    }
    return digest;
}

/* Each rank moves its share of the rows of `to`'s context. */
static void copy_by_rectangles(sb_collection *from, sb_collection *to)
{
    sb_state *source = view_of(from);
    sb_state *target = view_of(to);
    range share = range_share(ROWS, collection_context(to)->rank, collection_context(to)->size);
    for (int64_t a = 0; a < sb_state_array_count(target); a++) {
        sb_slice slice = new_slice(source, array_at(target, a).name, share);
        MUST(sb_state_read(source, &slice));
        MUST(sb_state_write(target, &slice));
    }
    MUST(sb_state_commit(target, sb_collection_steps(from), sb_collection_seed(from)));
}

/* No plan here gives a rank two shards of a table. */
static void fill_slices(sb_collection *from, sb_state *target)
{
    sb_state *source = view_of(from);
    for (int64_t a = 0; a < sb_state_array_count(target); a++) {
        int64_t count = array_at(target, a).slice_count;
        sb_slice slice = count > 0 ? own_slice(target, a, 0) : (sb_slice){0};
        CU_ASSERT(count <= 1);
        MUST(sb_state_read(source, count > 0 ? &slice : NULL));
    }
    MUST(sb_state_commit(target, sb_collection_steps(from), sb_collection_seed(from)));
}

static void copy_in_place(sb_collection *from, sb_collection *to)
{
    fill_slices(from, view_of(to));
}

static void copy_into_shared_keys(sb_collection *from, sb_collection *to)
{
    sb_state *target = NULL;
    MUST(sb_state_create_shared(to, &target));
    MUST(arena_defer(&test_memory, destroy_view, target));
    fill_slices(from, target);
}

/* Of collections that every rank has alone, rank 0's is saved. */
static bool saves_here(const sb_collection *c)
{
    return collection_context(c) == world || world->rank == 0;
}

static void copy_by_checkpoint(sb_collection *from, sb_collection *to)
{
    const char *folder = common_path("checkpoint");
    MUST(comm_barrier(world));
    MUST(
        sb_context_agree(world, saves_here(from) ? sb_checkpoint_save(from, folder, NULL) : SB_OK));
    MUST(sb_checkpoint_load(to, folder, NULL));
}

static void copy_by_file(sb_collection *from, sb_collection *to)
{
    const char *path = common_path("state.safetensors");
    MUST(comm_barrier(world));
    MUST(sb_context_agree(world,
                          saves_here(from) ? sb_collection_save(from, path, &WITH_STATE) : SB_OK));
    MUST(sb_collection_load_into(to, path));
}

/* Each optimizer, and each sharding on either side. SB_SHARDING_AUTO stands for a rank alone. */
static void check_copies_train_on(void (*copy)(sb_collection *from, sb_collection *to))
{
    static const struct {
        sb_optimizer_type type;
        sb_sharding from;
        sb_sharding to;
    } cases[] = {
        {SB_OPTIMIZER_SGD, SB_SHARDING_TABLE_WISE, SB_SHARDING_ROW_WISE},
        {SB_OPTIMIZER_ADAGRAD, SB_SHARDING_DATA_PARALLEL, SB_SHARDING_TABLE_WISE},
        {SB_OPTIMIZER_ROWWISE_ADAGRAD, SB_SHARDING_ROW_WISE, SB_SHARDING_COLUMN_WISE},
        {SB_OPTIMIZER_ROWWISE_ADAGRAD, SB_SHARDING_COLUMN_WISE, SB_SHARDING_AUTO},
        {SB_OPTIMIZER_ADAM, SB_SHARDING_AUTO, SB_SHARDING_DATA_PARALLEL},
    };
    sb_context *alone = NULL;
    MUST(context_alone(&test_memory, world, &alone));
    for (int i = 0; i < COUNT_OF(cases); i++) {
        sb_collection *from =
            new_stateful(cases[i].from ? world : alone, cases[i].type, cases[i].from);
        sb_collection *to = new_other(cases[i].to ? world : alone, cases[i].type, cases[i].to);
        take_steps(from, HALF_WAY);
        copy(from, to);
        check_both_train_alike(from, to);
    }
}

static void a_copy_by_rectangles_trains_on_alike(void)
{
    check_copies_train_on(copy_by_rectangles);
}

static void a_copy_into_the_slices_trains_on_alike(void)
{
    check_copies_train_on(copy_in_place);
}

static void a_copy_into_the_slices_of_a_shared_view_trains_on_alike(void)
{
    check_copies_train_on(copy_into_shared_keys);
}

static void a_copy_by_a_checkpoint_trains_on_alike(void)
{
    check_copies_train_on(copy_by_checkpoint);
}

static void a_copy_by_a_saved_file_trains_on_alike(void)
{
    check_copies_train_on(copy_by_file);
}

static void a_collection_that_is_made_from_a_saved_state_trains_on_alike(void)
{
    const char *path = common_path("state.safetensors");
    const sb_sharding shardings[] = {SB_SHARDING_ROW_WISE, SB_SHARDING_COLUMN_WISE,
                                     SB_SHARDING_TABLE_WISE};
    for (int i = 0; i < COUNT_OF(shardings); i++) {
        sb_collection *saved =
            new_stateful(world, i ? SB_OPTIMIZER_ROWWISE_ADAGRAD : SB_OPTIMIZER_ADAM, shardings[i]);
        sb_collection *loaded = NULL;
        sb_collection_options options = {sizeof options, .seed = 1,
                                         .sharding = &shardings[(i + 1) % COUNT_OF(shardings)]};
        take_steps(saved, HALF_WAY);
        MUST(sb_collection_save(saved, path, &WITH_STATE));
        MUST(sb_collection_load(world, path, &options, &loaded));
        check_both_train_alike(saved, loaded);
        sb_collection_destroy(loaded);
    }
}

/* Against a new collection of the same file, which has had no step to forget. */
static void a_file_without_state_resets_the_optimizer_and_the_step(void)
{
    const char *path = common_path("weights.safetensors");
    sb_collection *saved = new_stateful(world, SB_OPTIMIZER_SGD, SB_SHARDING_ROW_WISE);
    sb_collection *used = new_other(world, SB_OPTIMIZER_ADAM, SB_SHARDING_COLUMN_WISE);
    sb_collection *fresh = NULL;
    sb_optimizer adam = {sizeof adam, SB_OPTIMIZER_ADAM, .lr = 0.1};
    sb_collection_options options = {sizeof options, .optimizer = &adam,
                                     .seed = sb_collection_seed(used)};
    take_steps(saved, HALF_WAY);
    MUST(sb_collection_save(saved, path, NULL));
    MUST(sb_collection_load_into(used, path));
    CU_ASSERT(sb_collection_steps(used) == 0 && key_counts_of(used).waiting == 0);
    MUST(sb_collection_load(world, path, &options, &fresh));
    check_both_train_alike(used, fresh);
    sb_collection_destroy(fresh);
}

static void the_arrays_have_their_names_and_slices_that_cover_them_once(void)
{
    static const sb_array expected[] = {
        {0, "embedding_bags.plain.weight", PLAIN, SB_ARRAY_WEIGHT, SB_VALUE_FP32, 2,
         .columns = DIM},
        {0, "embedding_bags.bf16.weight", BF16, SB_ARRAY_WEIGHT, SB_VALUE_BF16, 2, .columns = DIM},
        {0, "embedding_bags.keyed.weight", KEYED, SB_ARRAY_WEIGHT, SB_VALUE_FP32, 2,
         .columns = DIM},
        {0, "embedding_bags.keyed.keys", KEYED, SB_ARRAY_KEYS, SB_VALUE_INT64, 1, .columns = 1},
        {0, "embedding_bags.keyed.last_seen", KEYED, SB_ARRAY_LAST_SEEN, SB_VALUE_INT32, 1,
         .columns = 1},
        {0, "embedding_bags.frozen.weight", FROZEN, SB_ARRAY_WEIGHT, SB_VALUE_FP32, 2,
         .columns = DIM},
        {0, "embedding_bags.plain.weight:squares", PLAIN, SB_ARRAY_SQUARES, SB_VALUE_FP32, 2,
         .columns = 1},
        {0, "embedding_bags.bf16.weight:squares", BF16, SB_ARRAY_SQUARES, SB_VALUE_FP32, 2,
         .columns = 1},
        {0, "embedding_bags.keyed.weight:squares", KEYED, SB_ARRAY_SQUARES, SB_VALUE_FP32, 2,
         .columns = 1},
        {0, "embedding_bags.keyed.keys:waiting", KEYED, SB_ARRAY_WAITING_KEYS, SB_VALUE_INT64, 1,
         .columns = 1},
        {0, "embedding_bags.keyed.last_seen:waiting", KEYED, SB_ARRAY_WAITING_LAST_SEEN,
         SB_VALUE_INT32, 1, .columns = 1},
        {0, "embedding_bags.keyed.counts:waiting", KEYED, SB_ARRAY_WAITING_COUNTS, SB_VALUE_INT32,
         1, .columns = 1},
    };
    for (sb_sharding how = SB_SHARDING_TABLE_WISE; how <= SB_SHARDING_DATA_PARALLEL; how++) {
        const sb_state *state = view_of(new_stateful(world, SB_OPTIMIZER_ROWWISE_ADAGRAD, how));
        CU_ASSERT_EQUAL(sb_state_array_count(state), COUNT_OF(expected));
        for (const sb_array *e = expected; e < expected + COUNT_OF(expected); e++) {
            int64_t index = sb_state_find_array(state, e->name);
            sb_array a = array_at(state, index);
            CU_ASSERT(a.table == e->table && a.role == e->role && a.type == e->type);
            CU_ASSERT(a.dimensions == e->dimensions && a.rows == ROWS && a.columns == e->columns);
            int64_t values = 0;
            for (int64_t i = 0; i < a.slice_count; i++) {
                sb_slice slice = own_slice(state, index, i);
                values += slice.is_copy ? 0 : slice.rows * slice.columns;
            }
            MUST(comm_reduce_ints(world, COMM_SUM, &values, 1));
            CU_ASSERT_EQUAL(values, ROWS * e->columns);
        }
    }
}

/* Ranks read different tables at once, all as fp32. */
static void a_rectangle_has_the_values_of_its_rows_and_no_others(void)
{
    for (sb_sharding how = SB_SHARDING_TABLE_WISE; how <= SB_SHARDING_DATA_PARALLEL; how++) {
        sb_collection *c = new_stateful(world, SB_OPTIMIZER_SGD, how);
        sb_state *state = view_of(c);
        sb_matrix rows[] = {all_rows(c, PLAIN), all_rows(c, BF16)};
        int64_t table = world->rank % 2;
        sb_matrix part = new_matrix(ROWS - 200, 9);
        sb_slice slice = {sizeof slice,    table,        100 + world->rank, part.rows,
                          world->rank % 7, part.columns, SB_VALUE_FP32,     .data = part.data};
        MUST(sb_state_read(state, &slice));
        bool is_equal = true;
        for (int64_t i = 0; i < part.rows * part.columns; i++) {
            const float *row = matrix_row(rows[table], slice.first_row + i / part.columns);
            is_equal &= part.data[i] == row[slice.first_column + i % part.columns];
            part.data[i] = 1 + 1.0F / 1024;
        }
        CU_ASSERT(is_equal);

        slice = (sb_slice){sizeof slice,     BF16, 7, part.rows, 5, part.columns, SB_VALUE_FP32,
                           .data = part.data};
        MUST(sb_state_write(state, is_last_rank() ? &slice : NULL));
        for (int64_t i = 0; i < part.rows * part.columns; i++) {
            matrix_row(rows[BF16], 7 + i / part.columns)[5 + i % part.columns] = 1;
        }
        CU_ASSERT(have_same_bits(all_rows(c, BF16), rows[BF16]));
    }
}

/* Of 16 MiB and a little, which takes more than one round on any number of ranks. */
static void a_large_rectangle_comes_back_as_it_was_written(void)
{
    enum { LARGE_ROWS = 4100, LARGE_DIM = 1024 };
    sb_table table = {sizeof table, "t", LARGE_ROWS, LARGE_DIM, .sharding = SB_SHARDING_ROW_WISE};
    sb_state *state = view_of(new_collection(world, &table, 1, (sb_optimizer){0}, SB_DEDUP_OFF));
    range rows = {0, world->rank == 0 ? LARGE_ROWS : 0};
    sb_slice written = new_slice(state, "embedding_bags.t.weight", rows);
    sb_slice read = new_slice(state, "embedding_bags.t.weight", rows);
    for (int64_t i = 0; i < written.rows * written.columns; i++) {
        ((float *)written.data)[i] = (float)i;
    }
    MUST(sb_state_write(state, &written));
    MUST(sb_state_read(state, &read));
    CU_ASSERT(memcmp(read.data, written.data, (size_t)bytes_of(read)) == 0);
}

static void check_write_is_refused(sb_state *state, sb_slice slice, const char *fragment)
{
    ASSERT_REFUSED(sb_state_write(state, is_last_rank() ? &slice : NULL), fragment);
}

static void a_bad_rectangle_is_refused_on_all_ranks(void)
{
    sb_collection *c = new_other(world, SB_OPTIMIZER_ADAGRAD, SB_SHARDING_ROW_WISE);
    sb_state *state = view_of(c);
    uint64_t before = local_digest(c);
    const sb_slice good = new_slice(state, "embedding_bags.plain.weight:squares", (range){0, 2});
    sb_slice bad[] = {good, good, good, good, good};
    bad[0].array = sb_state_find_array(state, "none");
    bad[1].first_row = ROWS - 1;
    bad[2].columns = -1;
    bad[3].type = SB_VALUE_INT32;
    bad[4].data = NULL;
    const char *const fragments[] = {"no array -1", "[3100, 16]", "not within", "are F32",
                                     "is NULL"};
    for (int i = 0; i < COUNT_OF(bad); i++) {
        check_write_is_refused(state, bad[i], fragments[i]);
        ASSERT_REFUSED(sb_state_read(state, is_last_rank() ? &bad[i] : &good), fragments[i]);
    }
    ((float *)good.data)[DIM] = NAN;
    check_write_is_refused(state, good, "not finite");
    ((float *)good.data)[DIM] = -1;
    check_write_is_refused(state, good, "a square is negative");
    ASSERT_REFUSED(sb_state_slice(state, 0, 1, &bad[0]), "has no slice 1");
    ASSERT_REFUSED(sb_state_commit(state, -1, 0), "the step must be");
    if (world->size > 1) {
        ASSERT_REFUSED(sb_state_commit(state, 5 + is_last_rank(), 0), "different steps");
    }
    CU_ASSERT_EQUAL(local_digest(c), before);
    take_steps(c, 1);
    ASSERT_REFUSED(sb_state_read(state, NULL), "make a new one");
    ASSERT_REFUSED(sb_state_commit(state, 9, 0), "make a new one");
}

/* Gives a row's key to another row too, in a view of its own, and commits that. */
static sb_status commit_repeated_key(sb_collection *c, int64_t other_row)
{
    sb_state *state = view_of(c);
    sb_slice keys = new_slice(state, "embedding_bags.keyed.keys", (range){0, 1});
    sb_slice seen = new_slice(state, "embedding_bags.keyed.last_seen", (range){0, 1});
    for (int i = 0; i < 2; i++) {
        sb_slice *slice = i ? &keys : &seen;
        MUST(sb_state_read(state, slice));
        slice->first_row = other_row;
        MUST(sb_state_write(state, slice));
    }
    return sb_state_commit(state, 77, 0);
}

static void keys_that_no_table_could_hold_are_refused_and_change_nothing(void)
{
    sb_collection *c = new_other(world, SB_OPTIMIZER_ADAM, SB_SHARDING_COLUMN_WISE);
    ASSERT_REFUSED(commit_repeated_key(c, 1000), "cannot have row 1000");
    ASSERT_REFUSED(commit_repeated_key(c, 3000), "cannot have row 3000");
    ASSERT_REFUSED(sb_state_commit(view_of(c), 0, 0), "was seen in step 2");
    if (world->size > 1) {
        sb_state *state = view_of(c);
        int64_t seen = sb_state_find_array(state, "embedding_bags.keyed.last_seen");
        if (array_at(state, seen).slice_count > 0 && !own_slice(state, seen, 0).is_copy) {
            *(int32_t *)own_slice(state, seen, 0).data = 0;
        }
        ASSERT_REFUSED(sb_state_commit(state, 2, 0), "copies of a key array differ");
    }
    check_both_train_alike(c, new_other(world, SB_OPTIMIZER_ADAM, SB_SHARDING_ROW_WISE));
}

static const char *joined(const char *folder, const char *name)
{
    const char *path = NULL;
    MUST(path_join(&test_memory, folder, name, &path));
    return path;
}

/* In order, and with a comma after each. */
static const char *entries_of(const char *folder)
{
    const char **names = NULL;
    const char *all = "";
    int64_t count = 0;
    MUST(folder_list(&test_memory, folder, &names, &count));
    for (int64_t i = 0; i < count; i++) {
        MUST(arena_print(&test_memory, &all, "%s%s,", all, names[i]));
    }
    return all;
}

static sb_checkpoint_info inspect(const char *folder)
{
    sb_checkpoint_info info = {.struct_size = sizeof info};
    MUST(sb_checkpoint_inspect(world, folder, &info));
    return info;
}

static void a_checkpoint_replaces_the_one_before_and_keeps_the_callers_bytes(void)
{
    const char *folder = common_path("new/checkpoint");
    sb_collection *c = new_other(world, SB_OPTIMIZER_SGD, SB_SHARDING_ROW_WISE);
    int64_t position[] = {41 + world->rank, 42};
    sb_checkpoint_options options = {sizeof options, position, sizeof position};
    CU_ASSERT_FALSE(inspect(folder).exists);
    ASSERT_REFUSED(sb_checkpoint_load(c, folder, NULL), "has no checkpoint");
    MUST(sb_checkpoint_save(c, folder, NULL));
    take_steps(c, 1);
    MUST(sb_checkpoint_save(c, folder, &options));
    CU_ASSERT_EQUAL(strlen(entries_of(folder)), strlen("manifest.json,shards-0123456789abcdef,"));
    sb_checkpoint_info info = inspect(folder);
    CU_ASSERT(info.exists && info.step == 3 && info.ranks == world->size && info.extra_bytes == 16);

    position[0] = position[1] = 0;
    MUST(sb_checkpoint_load(c, folder, &options));
    CU_ASSERT(position[0] == 41 && position[1] == 42);
    options.extra_bytes = 8;
    ASSERT_REFUSED(sb_checkpoint_load(c, folder, &options), "has 16 extra bytes");
    options.extra = NULL;
    ASSERT_REFUSED(sb_checkpoint_save(c, folder, &options), "needs `extra`");
    ASSERT_REFUSED(sb_checkpoint_save(c, NULL, NULL), "the folder is NULL");
}

static void a_save_that_fails_leaves_the_checkpoint_before(void)
{
    const char *folder = common_path("checkpoint");
    sb_collection *c = new_other(world, SB_OPTIMIZER_SGD, SB_SHARDING_ROW_WISE);
    uint64_t saved = local_digest(c);
    MUST(sb_checkpoint_save(c, folder, NULL));
    const char *entries = entries_of(folder);
    take_steps(c, 1);
    shard_at(c, 0).weights.data[0] = is_last_rank() ? INFINITY : 0;
    ASSERT_FAILS(sb_checkpoint_save(c, folder, NULL), SB_ERROR_DIVERGED, "plain.weight");
    CU_ASSERT_STRING_EQUAL(entries_of(folder), entries);
    MUST(sb_checkpoint_load(c, folder, NULL));
    CU_ASSERT_EQUAL(local_digest(c), saved);

    draft other_job;
    MUST(world->rank == 0 ? draft_open(&test_memory, joined(folder, "manifest.json"), &other_job)
                          : SB_OK);
    ASSERT_FAILS(sb_checkpoint_save(c, folder, NULL), SB_ERROR_IO, "another job");
}

static void a_folder_that_is_no_checkpoint_is_left_alone(void)
{
    const char *folder = common_path(".");
    sb_collection *c = new_stateful(world, SB_OPTIMIZER_SGD, SB_SHARDING_AUTO);
    const char *path = common_path("manifest.json");
    span text;
    write_text("manifest.json", "mine");
    ASSERT_REFUSED(sb_checkpoint_save(c, folder, NULL), "holds manifest.json");
    ASSERT_FAILS(sb_checkpoint_load(c, folder, NULL), SB_ERROR_DAMAGED, "manifest.json");
    ASSERT_REFUSED(sb_checkpoint_save(c, path, NULL), "not a folder");
    MUST(file_load(&test_memory, path, "a test's file", 100, &text));
    CU_ASSERT_STRING_EQUAL(text.data, "mine");
    CU_ASSERT_STRING_EQUAL(entries_of(folder), "manifest.json,");
    MUST(comm_barrier(world));
}

static void check_mismatch(const sb_table *tables, sb_optimizer_type type, const char *fragment)
{
    sb_collection *c = new_seeded(world, tables, type, 0);
    ASSERT_REFUSED(sb_checkpoint_load(c, common_path("checkpoint"), NULL), fragment);
    ASSERT_REFUSED(sb_collection_load_into(c, common_path("state.safetensors")), fragment);
}

static void a_load_into_other_tables_names_the_difference(void)
{
    static const char *const fragments[] = {
        "plain: dim: the saved one has 16, and this collection has 8",
        "bf16: rows: the saved one has 3100",
        "plain: keyed: the saved one has false",
        "keyed: min_count above 1",
        "frozen: optimizer: the saved one has \"none",
        "plain: the saved one has {"};
    sb_collection *saved = new_stateful(world, SB_OPTIMIZER_ADAM, SB_SHARDING_AUTO);
    sb_table *tables[COUNT_OF(fragments)];
    MUST(sb_checkpoint_save(saved, common_path("checkpoint"), NULL));
    MUST(sb_collection_save(saved, common_path("state.safetensors"), &WITH_STATE));
    for (int i = 0; i < COUNT_OF(tables); i++) {
        tables[i] = new_tables(SB_SHARDING_AUTO);
    }
    check_mismatch(tables[0], SB_OPTIMIZER_ADAGRAD,
                   "has \"adam\", and this collection has \"adagrad\"");
    tables[0][PLAIN].dim = 8;
    tables[1][BF16].rows = ROWS + 1;
    tables[2][PLAIN].keyed = true;
    tables[3][KEYED].min_count = 1;
    tables[4][FROZEN].frozen = false;
    tables[5][PLAIN].name = "other";
    for (int i = 0; i < COUNT_OF(tables); i++) {
        check_mismatch(tables[i], SB_OPTIMIZER_ADAM, fragments[i]);
    }
}

static void tables_are_matched_by_name_and_may_change_their_dtype(void)
{
    const char *folder = common_path("checkpoint");
    sb_collection *saved = new_other(world, SB_OPTIMIZER_ADAM, SB_SHARDING_ROW_WISE);
    sb_table *tables = new_tables(SB_SHARDING_COLUMN_WISE);
    tables[PLAIN].name = TABLE_NAMES[BF16];
    tables[BF16].name = TABLE_NAMES[PLAIN];
    sb_collection *swapped = new_seeded(world, tables, SB_OPTIMIZER_ADAM, 0);
    MUST(sb_checkpoint_save(saved, folder, NULL));
    MUST(sb_checkpoint_load(swapped, folder, NULL));
    CU_ASSERT(have_same_bits(all_rows(swapped, PLAIN), all_rows(saved, BF16)));
    sb_matrix exact = all_rows(saved, PLAIN);
    CU_ASSERT(all_close(all_rows(swapped, BF16).data, as_doubles(exact.data, exact.rows * DIM),
                        exact.rows * DIM, 1.0 / 256));
}

/* The tables' description goes through the job format, which commands use for fewer kinds. */
static void an_unpooled_pinned_table_with_its_own_optimizer_is_restored(void)
{
    const char *folder = common_path("checkpoint");
    sb_optimizer adam = {sizeof adam, SB_OPTIMIZER_ADAM, .lr = 0.1};
    sb_table table = {sizeof table,
                      "a: \"b\"",
                      ROWS,
                      DIM,
                      .pooling = SB_POOLING_NONE,
                      .optimizer = &adam,
                      .ranks = &(int64_t){world->size - 1},
                      .rank_count = 1};
    sb_optimizer sgd = {.struct_size = sizeof sgd};
    sb_collection *saved =
        new_collection_of(world, (sb_collection_options){0, &table, 1, &sgd, .seed = 1});
    table.rank_count = 0;
    table.ranks = NULL;
    table.optimizer = NULL;
    sb_collection *c =
        new_collection_of(world, (sb_collection_options){0, &table, 1, &adam, .seed = 2});
    MUST(sb_checkpoint_save(saved, folder, NULL));
    MUST(sb_checkpoint_load(c, folder, NULL));
    CU_ASSERT(sb_collection_seed(c) == 1 && have_same_bits(all_rows(c, 0), all_rows(saved, 0)));
}

/* Overwrites text in a file's header with other text of the same length. */
static void edit_header(const char *path, const char *old, const char *edited)
{
    if (world->rank == 0) {
        span text;
        file *f = NULL;
        MUST(file_load(&test_memory, path, "a test's file", INT32_MAX, &text));
        const char *found = strstr(text.data + TENSOR_PREFIX_BYTES, old);
        MUST(found ? file_open(&test_memory, path, FILE_UPDATE, &f) : REFUSE("no %s", old));
        MUST(file_write(f, found - text.data, edited, (int64_t)strlen(old)));
    }
    MUST(comm_barrier(world));
}

static void a_state_with_bad_metadata_is_refused(void)
{
    static const char *const edits[][3] = {
        {"\"step\":\"10\"", "\"step\":\"-1\"", "\"step\" must be from 0"},
        {"\"step\":\"10\"", "\"step\":\"1x\"", "\"step\" must be a step"},
        {"\"step\"", "\"stop\"", "\"step\" must be a step"},
        {"\"seed\":\"fffffffffffffff8", "\"seed\":\"fffffffffffffffg", "\"seed\" must be"},
        {"\"seed\"", "\"sown\"", "\"seed\" must be"},
        {"plain.weight:squares", "plain.weight:circles", "has no place here"},
        {"\"step\":\"10\"", "\"step\":\"11\"", "match its checksum"},
        {"evict_after: 3", "evict_after: 4", "match its checksum"},
        {"\"checksum\"", "\"checksun\"", "match its checksum"},
        {"\"format_version\":\"2\"", "\"format_version\":\"9\"", "upgrade shardbag"},
    };
    const char *path = common_path("state.safetensors");
    sb_collection *saved = new_stateful(world, SB_OPTIMIZER_ROWWISE_ADAGRAD, SB_SHARDING_AUTO);
    take_steps(saved, 10);
    MUST(sb_collection_save(saved, path, &WITH_STATE));
    for (int i = 0; i < COUNT_OF(edits); i++) {
        sb_collection *c = NULL;
        edit_header(path, edits[i][0], edits[i][1]);
        ASSERT_REFUSED(sb_collection_load(world, path, NULL, &c), edits[i][2]);
        CU_ASSERT_PTR_NULL(c);
        edit_header(path, edits[i][1], edits[i][0]);
    }
}

/* Doing it again undoes it. */
static void flip_bit(const char *path, int64_t offset)
{
    SCOPED_ARENA(scratch);
    MUST(comm_barrier(world));
    if (world->rank == 0) {
        file *f = NULL;
        char byte = 0;
        MUST(file_open(&scratch, path, FILE_READ, &f));
        MUST(file_read(f, offset, &byte, 1));
        byte ^= 1;
        MUST(file_open(&scratch, path, FILE_UPDATE, &f));
        MUST(file_write(f, offset, &byte, 1));
    }
    MUST(comm_barrier(world));
}

static void check_damage_is_found(const sb_save_options *saving, sb_sharding sharding)
{
    const char *path = common_path("state.safetensors");
    sb_collection_options options = {sizeof options, .sharding = &sharding};
    sb_collection *c = NULL;
    sb_collection *used = new_other(world, SB_OPTIMIZER_ROWWISE_ADAGRAD, sharding);
    uint64_t before = local_digest(used);
    tensor_file saved;
    MUST(sb_collection_save(new_stateful(world, SB_OPTIMIZER_ROWWISE_ADAGRAD, SB_SHARDING_AUTO),
                            path, saving));
    MUST(sb_context_agree(world, tensor_file_open(&test_memory, path, &saved)));
    const char *name = NULL;
    json_t *entry = NULL;
    json_object_foreach (saved.header, name, entry) {
        if (strcmp(name, TENSOR_METADATA) != 0) {
            tensor t;
            MUST(tensor_find_any(&saved, name, &t));
            int64_t last_value = t.offset + tensor_bytes(&t, t.rows) - tensor_type_bytes(t.type);
            flip_bit(path, last_value);
            ASSERT_REFUSED(sb_collection_load(world, path, &options, &c), "match its checksum");
            CU_ASSERT_PTR_NULL(c);
            ASSERT_REFUSED(sb_collection_load_into(used, path), "match its checksum");
            flip_bit(path, last_value);
        }
    }
    CU_ASSERT_EQUAL(local_digest(used), before);
    MUST(sb_collection_load(world, path, &options, &c));
    sb_collection_destroy(c);
}

static void one_wrong_bit_in_any_tensor_is_found(void)
{
    check_damage_is_found(NULL, SB_SHARDING_COLUMN_WISE);
    check_damage_is_found(&WITH_STATE, SB_SHARDING_ROW_WISE);
}

static void check_damage_changes_nothing(sb_collection *c, const char *folder, const char *path)
{
    uint64_t before = local_digest(c);
    file *damaged = NULL;
    MUST(file_open(&test_memory, path, FILE_READ, &damaged));
    const int64_t offsets[] = {20, damaged->bytes / 2, damaged->bytes - 1000, damaged->bytes - 3};
    for (int i = 0; i < COUNT_OF(offsets); i++) {
        flip_bit(path, offsets[i]);
        ASSERT_FAILS(sb_checkpoint_load(c, folder, NULL), SB_ERROR_DAMAGED, path_last_name(path));
        flip_bit(path, offsets[i]);
    }
    CU_ASSERT_EQUAL(local_digest(c), before);
}

static void damage_to_a_checkpoint_is_found_before_anything_changes(void)
{
    const char *folder = common_path("checkpoint");
    sb_collection *saved = new_stateful(world, SB_OPTIMIZER_ADAM, SB_SHARDING_ROW_WISE);
    sb_collection *c = new_other(world, SB_OPTIMIZER_ADAM, SB_SHARDING_COLUMN_WISE);
    const char *last = NULL;
    MUST(sb_checkpoint_save(saved, folder, NULL));
    MUST(arena_print(&test_memory, &last, "%s/%.23s/rank-%05d.safetensors", folder,
                     strstr(entries_of(folder), "shards-"), world->size - 1));
    check_damage_changes_nothing(c, folder, joined(folder, "manifest.json"));
    check_damage_changes_nothing(c, folder, last);
    MUST(sb_context_agree(world, world->rank == 0 ? file_remove(last) : SB_OK));
    ASSERT_FAILS(sb_checkpoint_load(c, folder, NULL), SB_ERROR_DAMAGED, path_last_name(last));
    MUST(sb_checkpoint_save(saved, folder, NULL));
    MUST(sb_checkpoint_load(c, folder, NULL));
}

/* One sample, with `id_count` different ids for the plain and keyed tables, and one for the rest.
 */
static sb_status replan_for(sb_collection **c, int64_t id_count, int64_t batch_size)
{
    int64_t lengths[TABLE_COUNT] = {
        [PLAIN] = id_count, [BF16] = 1, [KEYED] = id_count, [FROZEN] = 1};
    int64_t value_count = 2 * id_count + 2;
    int64_t *ids = NEW(int64_t, value_count);
    for (int64_t i = 0; i < value_count; i++) {
        ids[i] = i;
    }
    sb_batch *sample = NULL;
    MUST(sb_batch_create(&(sb_batch_arrays){sizeof(sb_batch_arrays), TABLE_NAMES, TABLE_COUNT,
                                            .lengths = {lengths, TABLE_COUNT, SB_INT64},
                                            .values = {ids, value_count, SB_INT64}},
                         &sample));
    sb_status status = sb_collection_replan(c, sample, batch_size);
    sb_batch_destroy(sample);
    return status;
}

/* The hints give the frozen table nearly all the work, and the sample gives it to two others. */
static void a_new_plan_takes_the_whole_state_along(void)
{
    static const int64_t TWO_RANKS[] = {0, 1};
    for (sb_optimizer_type type = SB_OPTIMIZER_ROWWISE_ADAGRAD; type <= SB_OPTIMIZER_ADAM; type++) {
        sb_optimizer optimizer = {sizeof optimizer, type, .lr = 0.1};
        sb_table *tables = new_tables(SB_SHARDING_AUTO);
        for (int t = 0; t < TABLE_COUNT; t++) {
            tables[t].ranks = TWO_RANKS;
            tables[t].rank_count = t == BF16 ? 0 : min64(world->size, 2);
        }
        tables[FROZEN].bag_size = 100;
        tables[FROZEN].sharding = SB_SHARDING_TABLE_WISE;
        tables[BF16].sharding = SB_SHARDING_DATA_PARALLEL;
        tables[PLAIN].has_init_range = true;
        tables[PLAIN].init_range[1] = 1;
        sb_collection_options options = {sizeof options, tables, TABLE_COUNT, &optimizer,
                                         .seed = SEED};
        sb_collection *unmoved = new_collection_of(world, options);
        sb_collection *c = NULL;
        MUST(sb_collection_create(world, &options, &c));
        for (int i = 0; i < 2; i++) {
            MUST(sb_collection_set_lr_scale(i ? c : unmoved, 0.5));
            take_steps(i ? c : unmoved, 2);
        }
        int64_t number = collection_call(c, "").collection;
        MUST(replan_for(&c, 2, 8));
        CU_ASSERT_EQUAL(collection_call(c, "").collection, number);
        ASSERT_REFUSED(replan_for(&c, 2, -1), "batch_size must not be negative");
        MUST(replan_for(&c, 1000, 4096));
        CU_ASSERT_EQUAL(collection_call(c, "").collection != number, world->size > 1);
        check_both_train_alike(c, unmoved);
        sb_collection_destroy(c);
    }
}

const CU_TestInfo STATE_TESTS[] = {
    TEST(a_copy_by_rectangles_trains_on_alike),
    TEST(a_copy_into_the_slices_trains_on_alike),
    TEST(a_copy_into_the_slices_of_a_shared_view_trains_on_alike),
    TEST(a_copy_by_a_checkpoint_trains_on_alike),
    TEST(a_copy_by_a_saved_file_trains_on_alike),
    TEST(a_collection_that_is_made_from_a_saved_state_trains_on_alike),
    TEST(a_file_without_state_resets_the_optimizer_and_the_step),
    TEST(the_arrays_have_their_names_and_slices_that_cover_them_once),
    TEST(a_rectangle_has_the_values_of_its_rows_and_no_others),
    TEST(a_large_rectangle_comes_back_as_it_was_written),
    TEST(a_bad_rectangle_is_refused_on_all_ranks),
    TEST(keys_that_no_table_could_hold_are_refused_and_change_nothing),
    TEST(a_checkpoint_replaces_the_one_before_and_keeps_the_callers_bytes),
    TEST(a_save_that_fails_leaves_the_checkpoint_before),
    TEST(a_folder_that_is_no_checkpoint_is_left_alone),
    TEST(a_load_into_other_tables_names_the_difference),
    TEST(tables_are_matched_by_name_and_may_change_their_dtype),
    TEST(an_unpooled_pinned_table_with_its_own_optimizer_is_restored),
    TEST(a_state_with_bad_metadata_is_refused),
    TEST(one_wrong_bit_in_any_tensor_is_found),
    TEST(damage_to_a_checkpoint_is_found_before_anything_changes),
    TEST(a_new_plan_takes_the_whole_state_along),
    CU_TEST_INFO_NULL,
};
