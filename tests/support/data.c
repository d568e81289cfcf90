/* Datasets as text. */
#include "support/data.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "batch/view.h"
#include "support/harness.h"

sb_status load_corpus(const char *job_text, corpus *c)
{
    const sb_job *job = NULL;
    MUST(job_load(&test_memory, write_text("job.yaml", job_text), NULL, &job));
    return corpus_load(&test_memory, job, NULL, 1 << 20, c);
}

static void print_row(FILE *to, const samples *s, const batch_view *view, int64_t row)
{
    fprintf(to, "%g", s->labels[row]);
    for (int64_t i = 0; i < s->dense.columns; i++) {
        double value = matrix_row(s->dense, row)[i];
        fprintf(to, " %.5g", copysign(exp(fabs(value)) - 1, value));
    }
    for (const key_view *key = view->keys; key < view->keys + s->batch.arrays.key_count; key++) {
        fprintf(to, " [");
        for (uint32_t i = key->offsets[row]; i < key->offsets[row + 1]; i++) {
            fprintf(to, "%s%" PRId64, i > key->offsets[row] ? " " : "", ints_at(key->ids, i));
        }
        fprintf(to, "]");
    }
    fprintf(to, "; ");
}

const char *describe_rows(const corpus *c, const dataset *d)
{
    int64_t *rows = NEW(int64_t, d->row_count);
    for (int64_t i = 0; i < d->row_count; i++) {
        rows[i] = i;
    }
    gathered all = {0};
    batch_view view = {0};
    MUST(dataset_gather(&test_memory, d, &c->encoder, (sb_ints){rows, d->row_count, SB_INT64},
                        LONE_THREAD, &all));
    MUST(batch_inspect(&test_memory, &all.samples.batch, &view));

    char *text = NULL;
    size_t length = 0;
    FILE *printed = open_memstream(&text, &length);
    for (int64_t row = 0; row < d->row_count; row++) {
        print_row(printed, &all.samples, &view, row);
    }
    fclose(printed);
    MUST(arena_defer(&test_memory, free, text));
    return text;
}
