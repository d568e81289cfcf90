/* Counts the training rows' values, and passes their numbers to a number_survey. Each rank counts a
 * contiguous share of the rows, and rank 0 adds up the counts in rank order. */
#include "data/load/survey.h"

#include "base/stop.h"
#include "comm/agreement.h"
#include "comm/gather.h"
#include "data/encode/key_sets.h"
#include "data/load/new_words.h"
#include "data/load/number_survey.h"

typedef struct word_counts {
    hash_index codes;
    int64_t *counts;
} word_counts;

typedef struct survey {
    arena *memory;
    const decoder *decoder;
    const sb_job *job;
    word_counts *tables;
    number_survey numbers;
    int64_t row;  /* the current one, among all training rows */
    int64_t *ids; /* of the current bag */
} survey;

static sb_status refuse_vocabulary(const sb_job *job, const table_config *config)
{
    return REFUSE("%s: table \"%s\" has more than data.max_vocabulary, %" PRId64 ", distinct "
                  "values; hash them by giving it rows, as in rows: 10000000, perhaps with "
                  "ids: keyed, or raise that limit",
                  config->place, config->table.name, job->data.max_vocabulary);
}

/* Words that the codebook has already, in any spelling, are not counted. */
static sb_status count_word(const survey *s, int64_t table, uint64_t code, int64_t count)
{
    word_counts *words = &s->tables[table];
    int64_t number = hash_index_find(&words->codes, code);
    if (number < 0) {
        const vocabulary *v = &s->decoder->codebook.vocabularies[table];
        if (vocabulary_translate(v, &s->job->data, &(int64_t){(int64_t)code}, 1) == 0) {
            return SB_OK;
        }
        if (v->codes.count + words->codes.count >= s->job->data.max_vocabulary) {
            return refuse_vocabulary(s->job, &s->job->tables.items[table]);
        }
        SB_TRY(hash_index_add(s->memory, &words->codes, code, &number));
        SB_TRY(RESERVE(s->memory, words->counts, number + 1));
    }
    words->counts[number] += count;
    return SB_OK;
}

static sb_status count_record(survey *s, const record_layout *layout, const uint32_t *record)
{
    uint64_t draw = random_bits(0, (uint64_t)s->row);
    SB_TRY(number_survey_add_record(&s->numbers, layout, record, draw));
    SB_TRY(RESERVE(s->memory, s->ids, (int64_t)record[0] * WORD_BYTES));
    const uint8_t *bag = (const uint8_t *)(record + layout_bags_at(layout));
    for (int64_t i = 0; i < layout->inputs.count; i++) {
        const input *in = &s->decoder->record_schema.inputs[layout->inputs.items[i]];
        int64_t count = record_take_bag(&bag, in->id_bytes, s->ids);
        count = in->is_repeat ? 0 : count;
        if (in->table->ids == IDS_QUANTILE) {
            SB_TRY(number_survey_add_bag(&s->numbers, in->table_index, s->ids, count,
                                         random_bits(draw, (uint64_t)layout->inputs.items[i])));
        }
        for (int64_t k = 0; in->table->ids == IDS_VOCABULARY && k < count; k++) {
            uint64_t code = (uint64_t)s->ids[k];
            SB_TRY(code == NO_CODE ? SB_OK : count_word(s, in->table_index, code, 1));
        }
    }
    return SB_OK;
}

static sb_status count_sample(void *user, const uint32_t *record)
{
    survey *s = user;
    const record_schema *r = &s->decoder->record_schema;
    SB_TRY(count_record(s, &r->layouts[0], record));
    for (int64_t index = 1; index < r->layout_count; index++) {
        const side_table *t = &s->decoder->side_tables[index];
        int64_t row = side_table_row(t, record_key(record, index - 1));
        SB_TRY(count_record(s, &r->layouts[index], side_table_record(t, row)));
    }
    s->row++;
    return SB_OK;
}

static sb_status count_rows(survey *s, const dataset *train, range rows)
{
    SB_TRY(RESERVE(s->memory, s->tables, s->job->tables.count));
    SB_TRY(number_survey_start(s->memory, s->job, &s->decoder->codebook, &s->numbers));
    s->row = rows.begin;
    return dataset_scan(train, rows, count_sample, s);
}

/* Writes, for each table, a number of values and then the code and the count of each. With
 * `only_frequent` it leaves out those that came fewer than min_count times. */
static sb_status pack_counts(arena *memory, const survey *s, bool only_frequent, span *packed)
{
    int64_t *numbers = NULL;
    int64_t used = 0;
    for (int64_t t = 0; t < s->job->tables.count; t++) {
        const word_counts *words = &s->tables[t];
        int64_t least = only_frequent ? s->job->tables.items[t].min_count : 0;
        int64_t head = used++;
        SB_TRY(RESERVE(memory, numbers, used + 2 * words->codes.count));
        for (int64_t i = 0; i < words->codes.count; i++) {
            if (words->counts[i] >= least) {
                numbers[used++] = (int64_t)words->codes.hashes[i];
                numbers[used++] = words->counts[i];
                numbers[head]++;
            }
        }
    }
    *packed = (span){(const char *)numbers, used * (int64_t)sizeof *numbers};
    return SB_OK;
}

static sb_status add_counts(const survey *s, span packed)
{
    const int64_t *numbers = (const int64_t *)packed.data;
    for (int64_t t = 0; t < s->job->tables.count; t++) {
        for (int64_t left = *numbers++; left > 0; left--, numbers += 2) {
            SB_TRY(stop_check_turn(left));
            SB_TRY(count_word(s, t, (uint64_t)numbers[0], numbers[1]));
        }
    }
    return SB_OK;
}

static sb_status keep_codes(arena *memory, const sb_job *job, span packed, const codebook *book)
{
    const int64_t *numbers = (const int64_t *)packed.data;
    for (int64_t t = 0; t < job->tables.count; t++) {
        for (int64_t left = *numbers++; left > 0; left--, numbers += 2) {
            int64_t number = 0;
            SB_TRY(stop_check_turn(left));
            SB_TRY(hash_index_add(memory, &book->vocabularies[t].codes, (uint64_t)numbers[0],
                                  &number));
        }
    }
    return SB_OK;
}

/* Rank 0 broadcasts last, when its counts cover all rows, so it alone can apply min_count. */
static sb_status share_counts(arena *memory, sb_context *context, const survey *s, int root,
                              span *packed)
{
    *packed = (span){0};
    SB_TRY_ALL(context, context->rank == root ? pack_counts(memory, s, root == 0, packed) : SB_OK);
    return comm_share_bytes(memory, context, root, packed);
}

/* Handles one rank's counts at a time, so that no rank holds the separate counts of all. */
static sb_status settle_vocabularies(arena *memory, sb_context *context, const survey *s)
{
    SCOPED_ARENA(scratch);
    span packed;
    for (int rank = 1; rank < context->size; rank++) {
        SB_TRY(share_counts(&scratch, context, s, rank, &packed));
        SB_TRY_ALL(context, context->rank == 0 ? add_counts(s, packed) : SB_OK);
        arena_release(&scratch);
    }
    SB_TRY(share_counts(&scratch, context, s, 0, &packed));
    arena_release(s->memory);
    return sb_context_agree(context, keep_codes(memory, s->job, packed, &s->decoder->codebook));
}

sb_status survey_learn(arena *memory, sb_context *context, const dataset *train, decoder *d)
{
    SCOPED_ARENA(scratch);
    survey s = {.memory = &scratch, .decoder = d, .job = d->record_schema.job};
    SB_TRY_ALL(context,
               count_rows(&s, train, range_share(train->row_count, context->rank, context->size)));
    SB_TRY(number_survey_finish(memory, context, &s.numbers));
    SB_TRY(settle_vocabularies(memory, context, &s));
    return sb_context_agree(context, context->rank == 0 ? new_words_find(memory, train, d) : SB_OK);
}
