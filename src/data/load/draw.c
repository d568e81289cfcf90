/* A row draws a number from 0 to 1. Low ones go to the eval rows, and high ones to the test rows.
 * Stored runs depend on the draws, so they never change.
 *
 * - A row of a group draws by the group's value.
 * - Any other draws by its inputs, and not by its labels: its repeats go with it.
 * - With all rows of a frequent input on one side, the evaluation would be of unseen inputs alone.
 *   So such a row draws by the rows before it too, and by how often those have come together.
 *
 * Repeats are counted within a *stretch* of one file, so that no other file moves a row. */
#include "data/load/draw.h"

#include "base/hash_index.h"
#include "comm/agreement.h"

/* Inputs are frequent if one stretch of rows has them more often than this. */
enum { MOST_REPEATS = 10, STRETCH_ROWS = 1 << 20, CONTEXT_ROWS = 4 };

enum { ROWS_AT_ONCE = 1024, BLOCKS_AT_ONCE = 1 << 20 };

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
    hash_index contexts; /* likewise, of the frequent rows with the rows before them */
    int32_t *context_repeats;
} drawer;

typedef struct stretch {
    range rows; /* among those of all files */
    held_shares shares;
} stretch;

/* A sum, so that the order of the job's columns does not count. */
static uint64_t hash_inputs(const drawer *d, const uint32_t *record)
{
    const record_schema *r = d->request->record_schema;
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
    const data_config *data = &d->request->record_schema->job->data;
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

static sb_status draw_by_context(drawer *d, int64_t place, uint64_t *draw)
{
    int64_t known = d->contexts.count;
    int64_t number = 0;
    for (int64_t before = max64(place - CONTEXT_ROWS, 0); before < place; before++) {
        *draw = random_bits(*draw, d->draws[before]);
    }
    SB_TRY(hash_index_add(d->memory, &d->contexts, *draw, &number));
    d->context_repeats[number] = number < known ? d->context_repeats[number] + 1 : 0;
    *draw = random_bits(*draw, (uint64_t)d->context_repeats[number]);
    return SB_OK;
}

static sb_status draw_stretch(drawer *d, stretch s, const holdout *h)
{
    SB_TRY(d->reader ? SB_OK : dataset_new_reader(d->memory, &d->reader));
    SB_TRY(draw_rows(d, s.rows));
    SB_TRY(RESERVE(d->memory, d->context_repeats, range_size(s.rows)));
    hash_index_clear(&d->contexts);
    for (int64_t place = 0; place < range_size(s.rows); place++) {
        int32_t number = d->numbers[place];
        uint64_t draw = d->draws[place];
        if (number != IN_A_GROUP && d->repeats[number] > MOST_REPEATS) {
            SB_TRY(draw_by_context(d, place, &draw));
        }
        holdout_put(h, s.rows.begin + place, split_of_draw(draw, s.shares));
    }
    return SB_OK;
}

static sb_status list_stretches(arena *memory, const draw_request *request, stretch **all,
                                int64_t *count)
{
    int64_t row = 0;
    for (int64_t i = 0; i < request->files.count; i++) {
        for (int64_t end = row + request->files.items[i].parse_stats.rows; row < end;) {
            range rows = {row, min64(row + STRETCH_ROWS, end)};
            SB_TRY(RESERVE(memory, *all, *count + 1));
            (*all)[(*count)++] = (stretch){rows, split_rule_shares(request->rule, i)};
            row = rows.end;
        }
    }
    return SB_OK;
}

/* Each rank has set other bits, so a sum unites them. */
static sb_status unite_blocks(sb_context *context, const holdout *h)
{
    const int64_t block_words = sizeof *h->blocks / sizeof(int64_t);
    for (int64_t first = 0; first < h->block_count; first += BLOCKS_AT_ONCE) {
        int64_t count = min64(h->block_count - first, BLOCKS_AT_ONCE);
        SB_TRY(comm_reduce_ints(context, COMM_SUM, (int64_t *)&h->blocks[first],
                                (int)(count * block_words)));
    }
    return SB_OK;
}

/* The ranks take a stretch each, and meet after it, so that much data trips no timeout. */
sb_status draw_held_rows(const draw_request *request, holdout *h)
{
    SCOPED_ARENA(scratch);
    sb_context *context = request->context;
    drawer d = {.memory = &scratch, .request = request};
    stretch *stretches = NULL;
    int64_t count = 0;
    memset(h->blocks, 0, (size_t)h->block_count * sizeof *h->blocks);
    SB_TRY_ALL(context, list_stretches(&scratch, request, &stretches, &count));
    for (int64_t first = 0; first < count; first += context->size) {
        int64_t own = first + context->rank;
        SB_TRY_ALL(context, own < count ? draw_stretch(&d, stretches[own], h) : SB_OK);
    }
    SB_TRY(unite_blocks(context, h));
    holdout_finish(h);
    return SB_OK;
}
