/* Computes the columns' salts. Stored runs depend on them, so they must never change. */
#include "data/encode/salts.h"

#include "base/hash_index.h"
#include "base/random.h"

typedef enum column_role { ROLE_GROUP, ROLE_JOIN_KEY, ROLE_DENSE, ROLE_INPUT } column_role;

static uint64_t salt_of(const record_schema *r, int64_t column, column_role role, uint64_t reading)
{
    uint64_t salt = random_bits(random_bits(role, r->job->data.zero_fraction), reading);
    return column_name_mix(salt, r->layouts[0].columns.items[column]) | 1;
}

/* 0 for none, and the same in any order. */
static uint64_t hash_marks(name_list marks)
{
    uint64_t sum = 0;
    for (int64_t i = 0; i < marks.count; i++) {
        sum += hash_span(span_of(marks.items[i]));
    }
    return sum;
}

/* A hash of the settings that change a cell's ids. It leaves out `rows` unless ids are hashed, so
 * that other tables may grow. */
static uint64_t reading_of(const record_schema *r, const input *in)
{
    const table_config *t = in->table;
    bool is_list = in->list_separator.length > 0 || names_hold(r->job->data.lists, in->column);
    const int64_t facts[] = {t->ids, t->ids == IDS_HASH ? t->table.rows : 0, is_list,
                             t->max_bag_size, t->bag_keeps};
    uint64_t hash = hash_span((span){(const char *)facts, sizeof facts}) + hash_marks(t->missing);
    return t->weight_separator ? random_bits(hash, 0) : hash;
}

static sb_status list_salts(arena *memory, const record_schema *r, uint64_t **salts)
{
    const record_layout *layout = &r->layouts[0];
    const data_config *data = &r->job->data;
    SB_TRY(RESERVE(memory, *salts, layout->columns.count));
    for (int64_t i = 0; i < data->joins.count + (data->group_by != NULL); i++) {
        (*salts)[i] = salt_of(r, i, i < data->joins.count ? ROLE_JOIN_KEY : ROLE_GROUP, 0);
    }
    for (int64_t i = 0; i < layout->dense.count; i++) {
        int64_t column = layout_dense_column(layout, i);
        const dense_config *config = &r->dense.items[layout->dense.items[i]].config;
        uint64_t reading = (uint64_t)config->size << 32 | config->transform;
        (*salts)[column] = salt_of(r, column, ROLE_DENSE, reading + hash_marks(config->missing));
    }
    for (int64_t i = 0; i < layout->inputs.count; i++) {
        int64_t column = layout_input_column(layout, i);
        const input *in = &r->inputs[layout->inputs.items[i]];
        (*salts)[column] = in->history ? 0 : salt_of(r, column, ROLE_INPUT, reading_of(r, in));
    }
    return SB_OK;
}

static sb_status index_hashes(arena *memory, const uint64_t *hashes, int64_t count,
                              hash_index *index)
{
    for (int64_t i = 0; i < count; i++) {
        SB_TRY(hash_index_add(memory, index, hashes[i], &(int64_t){0}));
    }
    return SB_OK;
}

/* A column that is read twice in one way counts once. */
sb_status salts_settle(arena *memory, const record_schema *r, const salt_set *earlier,
                       salt_set *made, uint64_t **by_column, bool *are_kept)
{
    SCOPED_ARENA(scratch);
    int64_t column_count = r->layouts[0].columns.count;
    hash_index own = {0};
    hash_index kept = {0};
    hash_index placed = {0};
    SB_TRY(list_salts(memory, r, by_column));
    SB_TRY(index_hashes(&scratch, *by_column, column_count, &own));
    SB_TRY(index_hashes(&scratch, earlier->items, earlier->count, &kept));
    made->of_group = r->job->data.group_by ? (*by_column)[r->job->data.joins.count] : 0;
    *are_kept = earlier->count > 0 && earlier->of_group == made->of_group;
    for (int64_t i = 0; i < earlier->count; i++) {
        *are_kept &= hash_index_find(&own, earlier->items[i]) >= 0;
    }
    SB_TRY(RESERVE(memory, made->items, column_count));
    for (uint64_t *salt = *by_column; salt < *by_column + column_count; salt++) {
        bool counts = *salt && (!*are_kept || hash_index_find(&kept, *salt) >= 0) &&
                      hash_index_find(&placed, *salt) < 0;
        if (counts) {
            SB_TRY(hash_index_add(&scratch, &placed, *salt, &(int64_t){0}));
            made->items[made->count++] = *salt;
        } else {
            *salt = 0;
        }
    }
    return SB_OK;
}
