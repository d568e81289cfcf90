/* Datasets as text. */
#include "ranks/data.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "batch/view.h"

int64_t parsed_files;

static void count_parsed(const sb_parse_note *note, void *user)
{
    (void)note;
    (void)user;
    parsed_files++;
}

const char *shared_cache(void)
{
    return common_path("cache");
}

sb_status load_corpus_after(const predecessor *before, const char *job_path, corpus *c)
{
    const sb_job *job = NULL;
    cache_request request = {world, shared_cache(), .least_segment_bytes = 1,
                             .on_parsed = count_parsed};
    MUST(job_load(&test_memory, job_path, NULL, &job));
    SB_TRY(corpus_open(&test_memory, &request, job, before, c));
    return corpus_complete(&test_memory, world, NULL, c);
}

sb_status load_corpus_of(const char *job_path, corpus *c)
{
    return load_corpus_after(NULL, job_path, c);
}

sb_status load_corpus(const char *job_text, corpus *c)
{
    return load_corpus_of(write_text("job.yaml", job_text), c);
}

void assert_warns(const corpus *c, const char *fragment)
{
    bool warns = world->rank != 0;
    for (int64_t i = 0; i < c->data_warnings.warnings.count; i++) {
        warns |= strstr(c->data_warnings.warnings.items[i], fragment) != NULL;
    }
    CU_assertImplementation(warns, __LINE__, fragment, __FILE__, "", CU_FALSE);
}

const samples *batch_of_all(const corpus *c, const dataset *d)
{
    part_reader *reader = NULL;
    record_list records = {0};
    decoded *all = NEW(decoded, 1);
    MUST(dataset_new_reader(&test_memory, &reader));
    MUST(dataset_read(d, reader, (range){0, d->row_count}, &test_memory, &records));
    MUST(decoder_make_batch(&test_memory, &c->decoder, &records, LONE_THREAD, all));
    return &all->samples;
}

static void print_row(FILE *to, const samples *s, const batch_view *view, int64_t row)
{
    fprintf(to, "%g", s->labels.data[row]);
    for (int64_t i = 0; i < s->dense.columns; i++) {
        double value = matrix_row(s->dense, row)[i];
        fprintf(to, " %.5g", copysign(exp(fabs(value)) - 1, value));
    }
    for (const feature_view *key = view->features; key < view->features + s->batch.arrays.key_count;
         key++) {
        int64_t bag = index_at(key->inverse, row);
        fprintf(to, " [");
        for (uint32_t i = key->offsets[bag]; i < key->offsets[bag + 1]; i++) {
            fprintf(to, "%s%" PRId64, i > key->offsets[bag] ? " " : "", ints_at(key->ids, i));
        }
        fprintf(to, "]");
    }
    fprintf(to, "; ");
}

const char *describe_rows(const corpus *c, const dataset *d)
{
    const samples *all = batch_of_all(c, d);
    batch_view view = {0};
    MUST(batch_inspect(&test_memory, &all->batch, &view));

    char *text = NULL;
    size_t length = 0;
    FILE *printed = open_memstream(&text, &length);
    for (int64_t row = 0; row < d->row_count; row++) {
        print_row(printed, all, &view, row);
    }
    fclose(printed);
    MUST(arena_defer(&test_memory, free, text));
    return text;
}

const char *rows_of(const char *job_text)
{
    corpus c;
    MUST(load_corpus(job_text, &c));
    return describe_rows(&c, &c.splits.train);
}
