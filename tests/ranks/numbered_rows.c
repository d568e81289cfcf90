/* Finds numbered rows in the splits of a corpus. */
#include "ranks/numbered_rows.h"

#include "batch/view.h"
#include "store/lineage_json.h"

uint8_t *find_splits(const corpus *c)
{
    uint8_t *bits = NEW(uint8_t, ROWS);
    const dataset *const sets[] = {&c->splits.train, &c->splits.eval, &c->splits.test};
    for (split s = 0; s < SPLIT_COUNT; s++) {
        sb_ints ids = batch_of_all(c, sets[s])->batch.arrays.values;
        for (int64_t i = 0; i < sets[s]->row_count; i++) {
            bits[ints_at(ids, i)] |= (uint8_t)(1U << s);
        }
    }
    return bits;
}

sb_status load_after(const corpus *earlier, const char *job_text, corpus *c)
{
    predecessor before = {.job = &earlier->job, .lineage = &earlier->splits.lineage};
    SB_TRY(load_corpus_after(&before, write_text("next.yaml", job_text), c));
    return corpus_check(&test_memory, &before, c);
}

bool evaluates_on_trained_rows(const corpus *earlier, const corpus *later)
{
    const uint8_t *before = find_splits(earlier);
    const uint8_t *after = find_splits(later);
    bool does = false;
    for (int row = 0; row < ROWS; row++) {
        does |= before[row] & 1 << SPLIT_TRAIN && after[row] >> SPLIT_EVAL;
    }
    return does;
}

void pass_through_an_export(corpus *c)
{
    json_t *stored = lineage_to_export_json(&c->splits.lineage);
    const lineage *read = NULL;
    MUST(json_own(&test_memory, stored));
    MUST(lineage_read(&test_memory, &(json_reader){0}, stored, &read));
    c->splits.lineage = *read;
}
