/* Assigns rows to splits by their hashes. A hash is read as a number from 0 to 1: low ones are eval
 * rows, and high ones test rows. Stored runs depend on the hashes, so they must never change.
 *
 * - A row with a group_by value hashes that value.
 * - Any other row hashes its inputs but not its labels, so its duplicates get the same split.
 * - If all rows with the same frequent inputs had one split, the evaluation would see only inputs
 *   that were never trained on. So such a row also hashes its *context*, the rows just before it,
 *   and how often that context has occurred.
 *
 * Duplicates are counted within a stretch, so that no other file affects a row's split. */
#include "data/load/content_holdout.h"

#include "data/load/value_bins.h"

/* Inputs are frequent if one stretch of rows has them more often than this. */
enum { MOST_REPEATS = 10, CONTEXT_ROWS = 4 };

enum { IN_A_GROUP = -1 };

/* One rank's work on one stretch. Its memory is reused. */
typedef struct row_hasher {
    arena *memory;
    const holdout_request *request;
    const holdout *held;
    held_fractions fractions; /* of the stretch */
    int64_t hashed;           /* rows of the stretch so far */
    int64_t *ids;             /* of the current bag */
    uint64_t *hashes;         /* this and the next are for each row of the row_stretch */
    int32_t *numbers;         /* its number in `contents`, or IN_A_GROUP */
    hash_index contents;      /* the distinct hashes of inputs */
    int32_t *repeats;         /* how many rows have each */
    hash_index contexts;      /* the same for frequent rows, hashed with their contexts */
    int32_t *context_repeats;
} row_hasher;

/* A sum, so that the order of the job's columns does not count. */
static uint64_t hash_inputs(const row_hasher *hasher, const uint32_t *record)
{
    const record_schema *r = hasher->request->record_schema;
    const record_layout *layout = &r->layouts[0];
    const uint64_t *salts = hasher->request->rule->salts;
    uint64_t sum = 0;
    for (int64_t i = 0; i < r->job->data.joins.count; i++) {
        sum += salts[i] ? random_bits(salts[i], record_key(record, i)) : 0;
    }
    const uint32_t *words = record + layout_dense_at(layout);
    for (int64_t i = 0; i < layout->dense.count; i++) {
        int64_t count = dense_words_of(&r->dense.items[layout->dense.items[i]].config);
        uint64_t hash = salts[layout_dense_column(layout, i)];
        for (int64_t k = 0; hash && k < count; k++) {
            hash = random_bits(hash, words[k]);
        }
        sum += hash;
        words += count;
    }
    const uint8_t *bag = (const uint8_t *)(record + layout_bags_at(layout));
    for (int64_t i = 0; i < layout->inputs.count; i++) {
        int64_t count =
            record_take_bag(&bag, r->inputs[layout->inputs.items[i]].id_bytes, hasher->ids);
        uint64_t hash = salts[layout_input_column(layout, i)];
        for (int64_t k = 0; hash && k < count; k++) {
            hash = random_bits(hash, (uint64_t)hasher->ids[k]);
        }
        sum += hash;
    }
    return random_bits(sum, 0);
}

/* A row with an empty group_by cell has no group. */
static sb_status hash_row(void *user, const uint32_t *record)
{
    row_hasher *hasher = user;
    int64_t place = hasher->hashed++;
    const data_config *data = &hasher->request->record_schema->job->data;
    uint64_t group = data->group_by ? record_key(record, data->joins.count) : NO_KEY;
    if (group != NO_KEY) {
        hasher->hashes[place] = random_bits(hasher->request->rule->salts[data->joins.count], group);
        hasher->numbers[place] = IN_A_GROUP;
        return SB_OK;
    }
    int64_t number = 0;
    SB_TRY(RESERVE(hasher->memory, hasher->ids, (int64_t)record[0] * WORD_BYTES));
    hasher->hashes[place] = hash_inputs(hasher, record);
    SB_TRY(hash_index_add(hasher->memory, &hasher->contents, hasher->hashes[place], &number));
    hasher->numbers[place] = (int32_t)number;
    hasher->repeats[number]++;
    return SB_OK;
}

static sb_status hash_rows(row_hasher *hasher, range rows)
{
    SB_TRY(RESERVE(hasher->memory, hasher->hashes, range_size(rows)));
    SB_TRY(RESERVE(hasher->memory, hasher->numbers, range_size(rows)));
    SB_TRY(RESERVE(hasher->memory, hasher->repeats, range_size(rows)));
    memset(hasher->repeats, 0, (size_t)hasher->contents.count * sizeof *hasher->repeats);
    hash_index_clear(&hasher->contents);
    hasher->hashed = 0;
    return dataset_scan(hasher->request->all, rows, hash_row, hasher);
}

static sb_status mix_in_context(row_hasher *hasher, int64_t place, uint64_t *hash)
{
    int64_t known = hasher->contexts.count;
    int64_t number = 0;
    for (int64_t before = max64(place - CONTEXT_ROWS, 0); before < place; before++) {
        *hash = random_bits(*hash, hasher->hashes[before]);
    }
    SB_TRY(hash_index_add(hasher->memory, &hasher->contexts, *hash, &number));
    hasher->context_repeats[number] = number < known ? hasher->context_repeats[number] + 1 : 0;
    *hash = random_bits(*hash, (uint64_t)hasher->context_repeats[number]);
    return SB_OK;
}

static sb_status scan_hashes(void *user, row_stretch s, value_taker *take, void *taker)
{
    row_hasher *hasher = user;
    SB_TRY(hash_rows(hasher, s.rows));
    SB_TRY(RESERVE(hasher->memory, hasher->context_repeats, range_size(s.rows)));
    hash_index_clear(&hasher->contexts);
    for (int64_t place = 0; place < range_size(s.rows); place++) {
        int32_t number = hasher->numbers[place];
        uint64_t hash = hasher->hashes[place];
        if (number != IN_A_GROUP && hasher->repeats[number] > MOST_REPEATS) {
            SB_TRY(mix_in_context(hasher, place, &hash));
        }
        take(taker, s.rows.begin + place, random_unit(hash, 0));
    }
    return SB_OK;
}

static void split_row(void *user, int64_t row, double unit)
{
    const row_hasher *hasher = user;
    holdout_put(hasher->held, row,
                unit < hasher->fractions.eval        ? SPLIT_EVAL
                : unit >= 1 - hasher->fractions.test ? SPLIT_TEST
                                                     : SPLIT_TRAIN);
}

static sb_status split_stretch(void *user, row_stretch s)
{
    row_hasher *hasher = user;
    hasher->fractions = split_rule_fractions(hasher->request->rule, s.file_number);
    return scan_hashes(hasher, s, split_row, hasher);
}

/* A hash is a multiple of 2^-53, so subtracting it from 1 is exact. */
sb_status holdout_fit_fractions(const holdout_request *request, held_fractions *fitted)
{
    SCOPED_ARENA(scratch);
    row_hasher hasher = {.memory = &scratch, .request = request};
    held_fractions wanted = request->rule->wanted;
    int64_t rows = request->all->row_count;
    value_bins bins;
    int64_t cut = 0;
    SB_TRY(
        value_bins_make(&scratch, request, (value_source){scan_hashes, &hasher}, -INFINITY, &bins));
    SB_TRY(value_bins_cut_near(&bins, rows - rows_for_fraction(wanted.eval, rows), rows, &cut));
    *fitted = (held_fractions){.eval = value_bins_lowest_before(&bins, cut)};
    if (wanted.test > 0) {
        SB_TRY(value_bins_cut_near(&bins, rows_for_fraction(wanted.test, rows), cut, &cut));
        fitted->test = 1 - value_bins_lowest_before(&bins, cut);
    }
    return SB_OK;
}

sb_status holdout_by_content(const holdout_request *request, holdout *h)
{
    SCOPED_ARENA(scratch);
    row_hasher hasher = {.memory = &scratch, .request = request, .held = h};
    memset(h->blocks, 0, (size_t)h->block_count * sizeof *h->blocks);
    SB_TRY(holdout_pass(request, split_stretch, &hasher));
    return holdout_unite(request->context, h);
}
