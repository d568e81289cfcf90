/* Writes a generator's rows and job into a folder. */
#include <shardbag/synth.h>

#include "core/folder.h"
#include "core/handle.h"
#include "core/numbers.h"
#include "starter/generator.h"

enum { DEFAULT_SAMPLES = 200000, EVAL_SHARE = 10, WRITE_BYTES = 1 << 20 };
#define MAX_SAMPLES INT64_C(10000000000)

#define JOB_TITLE "# A generated click log, from shardbag synth.\n"

static sb_status write_log(const generator *g, const char *path, int64_t sample_count)
{
    SCOPED_ARENA(scratch);
    file *out = NULL;
    char *text = NULL;
    SB_TRY(file_open(&scratch, path, FILE_CREATE, &out));
    SB_TRY(RESERVE(&scratch, text, WRITE_BYTES + g->most_line_bytes));
    SB_TRY(file_append(out, g->header.data, g->header.length));
    int64_t used = 0;
    for (int64_t left = sample_count; left > 0; left--) {
        used += g->print_row(g->state, text + used);
        if (used >= WRITE_BYTES || left == 1) {
            SB_TRY(file_append(out, text, used));
            used = 0;
        }
    }
    return file_sync(out);
}

/* Refuses a file that exists and does not start as ours would. */
static sb_status claim_path(arena *memory, const char *folder, const char *name, span start,
                            const char **path)
{
    SB_TRY(path_join(memory, folder, name, path));
    if (!path_exists(*path)) {
        return SB_OK;
    }
    file *existing = NULL;
    char *first = NULL;
    SB_TRY(file_open(memory, *path, FILE_READ, &existing));
    SB_TRY(RESERVE(memory, first, start.length));
    SB_TRY(file_read(existing, 0, first, min64(existing->bytes, start.length)));
    if (existing->bytes > 0 && !span_equals((span){first, start.length}, start)) {
        return REFUSE("%s: exists and was not generated like this; choose another folder", *path);
    }
    return SB_OK;
}

sb_status sb_synth(const sb_synth_options *options)
{
    sb_synth_options o;
    SB_TRY(STRUCT_IMPORT(&o, options));
    if (!o.out || o.samples < 0 || o.samples > MAX_SAMPLES) {
        return REFUSE("synth needs a folder, and at most %" PRId64 " samples", MAX_SAMPLES);
    }
    int64_t sample_count = o.samples ? o.samples : DEFAULT_SAMPLES;
    SCOPED_ARENA(scratch);
    const char *job_path = NULL;
    const char *train_path = NULL;
    const char *eval_path = NULL;
    generator g;
    SB_TRY(o.like ? generator_like(&scratch, o.seed, o.like, &g)
                  : generator_of_clicks(&scratch, o.seed, sample_count, &g));
    SB_TRY(folder_create(o.out));
    SB_TRY(claim_path(&scratch, o.out, "job.yaml", span_of(JOB_TITLE), &job_path));
    SB_TRY(claim_path(&scratch, o.out, "train.csv", g.header, &train_path));
    SB_TRY(claim_path(&scratch, o.out, "eval.csv", g.header, &eval_path));

    SB_TRY(write_log(&g, train_path, sample_count));
    SB_TRY(write_log(&g, eval_path, divide_up(sample_count, EVAL_SHARE)));
    return file_replace(job_path, (span[]){span_of(JOB_TITLE), g.job}, 2);
}
