/* Gathers what the page is made from, and keeps it from replacing any file but an earlier report.
 */
#include "run/train/report_page.h"

#include "run/html/page.h"

static sb_status check_replaceable(const char *path)
{
    SCOPED_ARENA(scratch);
    path_kind kind = PATH_ABSENT;
    file *old = NULL;
    char start[sizeof PAGE_START] = "";
    SB_TRY(path_find(path, &kind));
    if (kind == PATH_ABSENT) {
        return SB_OK;
    }
    if (path_is_regular(path)) {
        SB_TRY(file_open(&scratch, path, FILE_READ, &old));
        SB_TRY(file_read(old, 0, start, min64(old->bytes, sizeof start - 1)));
    }
    return strcmp(start, PAGE_START) == 0
               ? SB_OK
               : REFUSE("%s: is not a run's report, so it stays; move it away, and train again "
                        "with --resume",
                        path);
}

void report_page_remove(const run_folder *f)
{
    const char *path = f->files[RUN_PAGE];
    sb_status kept = check_replaceable(path);
    sb_status_free(kept ? kept : file_remove(path));
}

/* The folder may be ".", and its name any bytes. */
static sb_status find_name(arena *memory, const char *folder, const char **name)
{
    SB_TRY(path_resolve(memory, folder, &folder));
    json_t *text = json_of_message(path_last_name(folder));
    *name = json_string_value(text);
    return json_own(memory, text);
}

/* The file may be large, and the tables still have their memory. */
static sb_status map_metrics(arena *memory, const char *path, span *text)
{
    file *metrics = NULL;
    SB_TRY(file_open(memory, path, FILE_READ, &metrics));
    text->length = metrics->bytes;
    return text->length > 0 ? file_map(memory, metrics, &text->data) : SB_OK;
}

static sb_status write_page(const trainer *t, const sb_loss_curve *curve, const json_t *summary)
{
    SCOPED_ARENA(scratch);
    const run_folder *f = t->folder;
    finished_run run = {.job = t->job,
                        .plan = collection_plan(t->network.tables),
                        .summary = summary,
                        .curve = curve,
                        .curve_start = t->first.step};
    span text;
    SB_TRY(check_replaceable(f->files[RUN_PAGE]));
    SB_TRY(find_name(&scratch, f->path, &run.name));
    SB_TRY(map_metrics(&scratch, f->files[RUN_METRICS], &run.metrics));
    SB_TRY(page_of_run(&scratch, &run, &text));
    return run_folder_write(f, RUN_PAGE, text);
}

bool report_page_write(const trainer *t, const sb_loss_curve *curve, json_t *summary)
{
    sb_status fault = status_at(write_page(t, curve, summary), "the run has no report");
    bool is_written = !fault;
    if (fault) {
        json_array_append_new(json_object_get(summary, "warnings"),
                              json_of_message(sb_status_message(fault)));
    }
    warn_of(t->caller, fault);
    return is_written;
}
