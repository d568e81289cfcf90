/* Writes a generator's rows and job into a folder. */
#include <shardbag/synth.h>

#include "base/draft.h"
#include "base/folder.h"
#include "base/handle.h"
#include "base/numbers.h"
#include "starter/generator.h"
#include "store/output.h"

enum { DEFAULT_SAMPLES = 200000, EVAL_SHARE = 10, WRITE_BYTES = 1 << 20 };
#define MAX_SAMPLES INT64_C(10000000000)

#define JOB_TITLE "# A generated click log, from shardbag synth.\n"

static sb_status write_log(const generator *g, file *out, int64_t sample_count)
{
    SCOPED_ARENA(scratch);
    char *text = NULL;
    SB_TRY(RESERVE(&scratch, text, WRITE_BYTES + g->most_line_bytes));
    int64_t used = 0;
    for (int64_t left = sample_count; left > 0; left--) {
        used += g->print_row(g->state, text + used);
        if (used >= WRITE_BYTES || left == 1) {
            SB_TRY(file_append(out, text, used));
            used = 0;
        }
    }
    return SB_OK;
}

/* Protects the user's files: refuses one that exists and does not begin with `start`. */
static sb_status check_generated(const char *path, span start)
{
    SCOPED_ARENA(scratch);
    path_kind kind = PATH_ABSENT;
    SB_TRY(path_find(path, &kind));
    if (kind == PATH_ABSENT) {
        return SB_OK;
    }
    file *existing = NULL;
    char *first = NULL;
    SB_TRY(file_open(&scratch, path, FILE_READ, &existing));
    SB_TRY(RESERVE(&scratch, first, start.length));
    SB_TRY(file_read(existing, 0, first, min64(existing->bytes, start.length)));
    if (existing->bytes > 0 && !span_equals((span){first, start.length}, start)) {
        return REFUSE("%s: exists and was not generated like this; choose another folder", path);
    }
    return SB_OK;
}

static sb_status start_file(arena *memory, const sb_synth_options *options, const char *name,
                            span start, draft *out)
{
    output o;
    SB_TRY(output_in_folder(memory, options->out, name, &o));
    SB_TRY(check_generated(o.path, start));
    SB_TRY(options->like ? output_spare_job(&o, options->like) : SB_OK);
    SB_TRY(draft_open(memory, o.path, out));
    return file_append(out->file, start.data, start.length);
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
    draft job;
    draft train;
    draft eval;
    generator g;
    SB_TRY(o.like ? generator_like(&scratch, o.seed, o.like, &g)
                  : generator_of_clicks(&scratch, o.seed, sample_count, &g));
    SB_TRY(folder_create(o.out));
    SB_TRY(start_file(&scratch, &o, "job.yaml", span_of(JOB_TITLE), &job));
    SB_TRY(start_file(&scratch, &o, "train.csv", g.header, &train));
    SB_TRY(start_file(&scratch, &o, "eval.csv", g.header, &eval));

    SB_TRY(file_append(job.file, g.job.data, g.job.length));
    SB_TRY(write_log(&g, train.file, sample_count));
    SB_TRY(write_log(&g, eval.file, divide_up(sample_count, EVAL_SHARE)));
    SB_TRY(draft_publish(&train));
    SB_TRY(draft_publish(&eval));
    return draft_publish(&job);
}
