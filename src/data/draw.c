/* A row draws a number from 0 to 1. Low ones go to the eval rows, and high ones to the test rows.
 * Stored runs depend on the draws, so they never change.
 *
 * - A row of a group draws by the group's value.
 * - Any other draws by its inputs, and not by its labels: its repeats go with it.
 * - Inputs that are frequent draw by their place in their file too. With all their rows on one
 * side, the evaluation would be of unseen inputs alone. */
#include "data/draw.h"

#include "core/hash_index.h"
#include "dist/agreement.h"

/* Inputs are frequent if one stretch of rows has them more often than this. */
enum { MOST_REPEATS = 10, STRETCH_BLOCKS = (1 << 20) / HELD_BLOCK_ROWS, ROWS_AT_ONCE = 1024 };

enum { IN_A_GROUP = -1 };

/* One rank's work on one stretch. Its memory is reused. */
typedef struct drawer {
    arena *memory;
    const draw_request *request;
    part_reader *reader;
    record_list records;
    int64_t *ids;        /* of the bag at hand */
    uint64_t *draws;     /* these two for each row of the stretch */
    int32_t *numbers;    /* among the contents, or IN_A_GROUP */
    hash_index contents; /* the distinct ones */
    int32_t *repeats;    /* of each of those */
} drawer;

/* A sum, so that the order of the job's columns does not count. */
static uint64_t hash_inputs(const drawer *d, const uint32_t *record)
{
    const recipe *r = d->request->recipe;
    const form *f = &r->forms[0];
    const uint64_t *salts = d->request->rule->salts;
    uint64_t sum = 0;
    for (int64_t i = 0; i < r->job->data.joins.count; i++) {
        sum += salts[i] ? random_bits(salts[i], record_key(record, i)) : 0;
    }
    for (int64_t i = 0; i < f->dense.count; i++) {
        uint64_t salt = salts[form_dense_column(f, i)];
        sum += salt ? random_bits(salt, record[form_dense_at(f) + i]) : 0;
    }
    const uint8_t *bag = (const uint8_t *)(record + form_bags_at(f));
    for (int64_t i = 0; i < f->inputs.count; i++) {
        int64_t count = record_take_bag(&bag, r->inputs[f->inputs.items[i]].entry_bytes, d->ids);
        uint64_t hash = salts[form_input_column(f, i)];
        for (int64_t k = 0; hash && k < count; k++) {
            hash = random_bits(hash, (uint64_t)d->ids[k]);
        }
        sum += hash;
    }
    return random_bits(sum, 0);
}

/* `place` is the row's in the stretch. A row with no group's value is a group of its own. */
static sb_status draw_row(drawer *d, const uint32_t *record, int64_t place)
{
    const data_config *data = &d->request->recipe->job->data;
    uint64_t group = data->group_by ? record_key(record, data->joins.count) : NO_KEY;
    if (group != NO_KEY) {
        d->draws[place] = random_bits(d->request->rule->salts[data->joins.count], group);
        d->numbers[place] = IN_A_GROUP;
        return SB_OK;
    }
    int64_t number = 0;
    SB_TRY(RESERVE(d->memory, d->ids, (int64_t)record[0] * WORD_BYTES));
    d->draws[place] = hash_inputs(d, record);
    SB_TRY(hash_index_add(d->memory, &d->contents, d->draws[place], &number));
    d->numbers[place] = (int32_t)number;
    d->repeats[number]++;
    return SB_OK;
}

static sb_status draw_rows(drawer *d, range rows)
{
    SB_TRY(RESERVE(d->memory, d->draws, range_size(rows)));
    SB_TRY(RESERVE(d->memory, d->numbers, range_size(rows)));
    SB_TRY(RESERVE(d->memory, d->repeats, range_size(rows)));
    memset(d->repeats, 0, (size_t)d->contents.count * sizeof *d->repeats);
    hash_index_clear(&d->contents);
    for (int64_t row = rows.begin; row < rows.end;) {
        records_clear(&d->records);
        SB_TRY(dataset_read(d->request->all, d->reader,
                            (range){row, min64(row + ROWS_AT_ONCE, rows.end)}, d->memory,
                            &d->records));
        const uint32_t *record = d->records.words;
        for (int64_t i = 0; i < d->records.count; i++, row++, record += record[0]) {
            SB_TRY(draw_row(d, record, row - rows.begin));
        }
    }
    return SB_OK;
}

static split split_of_draw(uint64_t draw, held_shares shares)
{
    double unit = random_unit(draw, 0);
    return unit < shares.eval ? SPLIT_EVAL : unit >= 1 - shares.test ? SPLIT_TEST : SPLIT_TRAIN;
}

static void put_rows(const drawer *d, range rows, const holdout *h)
{
    entry_list files = d->request->files;
    int64_t first = 0; /* of the file's rows */
    for (int64_t i = 0; i < files.count; first += files.items[i++].tally.rows) {
        range own = range_overlap(rows, (range){first, first + files.items[i].tally.rows});
        for (int64_t row = own.begin; row < own.end; row++) {
            int32_t number = d->numbers[row - rows.begin];
            uint64_t draw = d->draws[row - rows.begin];
            if (number != IN_A_GROUP && d->repeats[number] > MOST_REPEATS) {
                draw = random_bits(draw, (uint64_t)(row - first));
            }
            holdout_put(h, row, split_of_draw(draw, split_rule_shares(d->request->rule, i)));
        }
    }
}

static sb_status draw_stretch(drawer *d, range blocks, const holdout *h)
{
    range rows = {blocks.begin * HELD_BLOCK_ROWS,
                  min64(blocks.end * HELD_BLOCK_ROWS, h->row_count)};
    SB_TRY(d->reader ? SB_OK : dataset_new_reader(d->memory, &d->reader));
    SB_TRY(draw_rows(d, rows));
    put_rows(d, rows, h);
    return SB_OK;
}

/* The ranks take a stretch each, and meet after it, so that much data trips no timeout. */
sb_status draw_held_rows(const draw_request *request, holdout *h)
{
    SCOPED_ARENA(scratch);
    sb_context *context = request->context;
    drawer d = {.memory = &scratch, .request = request};
    int64_t count = divide_up(h->block_count, STRETCH_BLOCKS);
    memset(h->blocks, 0, (size_t)h->block_count * sizeof *h->blocks);
    for (int64_t first = 0; first < count; first += context->size) {
        int64_t own = first + context->rank;
        SB_TRY_ALL(context, own < count
                                ? draw_stretch(&d, range_piece(h->block_count, own, count), h)
                                : SB_OK);
        int64_t last = min64(first + context->size, count) - 1;
        range drawn = {range_piece(h->block_count, first, count).begin,
                       range_piece(h->block_count, last, count).end};
        SB_TRY(dist_reduce_ints(
            context, DIST_SUM, (int64_t *)&h->blocks[drawn.begin],
            (int)(range_size(drawn) * (int64_t)(sizeof *h->blocks / sizeof(int64_t)))));
    }
    holdout_finish(h);
    return SB_OK;
}
