/* Reads the training rows first, which build the vocabularies, and then the eval rows. */
#include "data/corpus.h"

#include "core/numbers.h"
#include "data/order.h"
#include "data/paths.h"
#include "data/warnings.h"
#include "job/tables.h"

enum { MIN_SAMPLE_ROWS = 8192, MAX_SAMPLE_BYTES = 8 << 20 };

/* One reading of a list of files, into one dataset. */
typedef struct pass {
    arena *memory;
    corpus *corpus;
    int64_t budget;
    bool is_training;
    int64_t row; /* counted over all the files */
} pass;

int64_t corpus_bytes(const corpus *c)
{
    return c->train.bytes + c->eval.bytes + c->encoder.vocabulary_bytes;
}

static sb_status take_row(pass *p, source *from)
{
    corpus *c = p->corpus;
    double fraction = c->encoder.config->eval_fraction;
    if (fraction > 0 && order_holds_out(p->row++, fraction) == p->is_training) {
        skip_row(&c->encoder, from);
        return SB_OK;
    }
    SB_TRY(encode_row(&c->encoder, from));
    SB_TRY(dataset_append(p->memory, p->is_training ? &c->train : &c->eval, &c->encoder));
    if (corpus_bytes(c) > p->budget) {
        return REFUSE("%s:%" PRId64 ": the data up to here fills a rank's %s of memory, and each "
                      "rank holds all of it; use fewer files, or fewer ranks on each node",
                      from->rows.path, from->rows.line, text_of_bytes((double)p->budget).text);
    }
    return SB_OK;
}

static sb_status read_file(pass *p, const char *path)
{
    SCOPED_ARENA(scratch);
    source from = {.is_training = p->is_training};
    SB_TRY(source_open(&scratch, &p->corpus->encoder, path, &from));
    for (;;) {
        bool has_row = false;
        SB_TRY(source_next_row(&from, &has_row));
        if (!has_row) {
            return SB_OK;
        }
        SB_TRY(take_row(p, &from));
    }
}

static sb_status read_files(pass p, name_list files)
{
    for (int64_t i = 0; i < files.count; i++) {
        SB_TRY(read_file(&p, files.items[i]));
    }
    const dataset *filled = p.is_training ? &p.corpus->train : &p.corpus->eval;
    if (files.count > 0 && filled->row_count == 0) {
        return REFUSE("%s: has no rows to %s on", files.items[0],
                      p.is_training ? "train" : "evaluate");
    }
    return SB_OK;
}

sb_status corpus_load(arena *memory, const sb_job *job, dictionary *vocabularies, int64_t budget,
                      corpus *c)
{
    *c = (corpus){0};
    if (job->data.train.count == 0) {
        return REFUSE("%s: data.train is missing; name the files to train on", job->path);
    }
    name_list train;
    name_list eval;
    SB_TRY(paths_expand(memory, job->path, job->data.train, &train));
    SB_TRY(paths_expand(memory, job->path, job->data.eval, &eval));
    SB_TRY(encoder_init(memory, job, (encoder_options){.vocabularies = vocabularies}, &c->encoder));

    SB_TRY(read_files((pass){memory, c, budget, .is_training = true}, train));
    SB_TRY(read_files((pass){memory, c, budget, .is_training = false},
                      job->data.eval_fraction > 0 ? train : eval));
    SB_TRY(warnings_find(memory, &c->encoder, train, eval, &c->warnings));
    return encoder_tables(&c->encoder, job, &c->tables);
}

int64_t corpus_batch_size(const corpus *c, const train_config *config)
{
    return min64(config->batch_size, max64(c->train.row_count, c->eval.row_count));
}

sb_status corpus_sample(arena *memory, const corpus *c, const train_config *config, gathered *out)
{
    const dataset *data = &c->train;
    int64_t count = min64(max64(config->batch_size, MIN_SAMPLE_ROWS), data->row_count);
    count = min64(count, divide_up(MAX_SAMPLE_BYTES, divide_up(data->bytes, data->row_count)));
    sample_order order = order_of_epoch(data->row_count, (uint64_t)config->seed, 0);
    int64_t *rows = NULL;
    SB_TRY(RESERVE(memory, rows, count));
    for (int64_t i = 0; i < count; i++) {
        rows[i] = config->shuffle ? order_row(order, i) : i;
    }
    return dataset_gather(memory, data, &c->encoder, (sb_ints){rows, count, SB_INT64}, LONE_THREAD,
                          out);
}
