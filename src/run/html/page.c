/* Puts the page together: its head, what kind of run it was, the sections, and the job. */
#include "run/html/page.h"

#include "base/writer.h"
#include "job/emit.h"
#include "job/fields.h"
#include "run/html/sections.h"
#include "run/html/style.h"

enum { MAX_JOB_BYTES = 1 << 15 };

typedef struct page {
    const finished_run *run;
    run_history *history;
    span job_text;
} page;

static void write_head(FILE *to, const finished_run *run)
{
    fputs(PAGE_START "<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                     "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                     "<meta http-equiv=\"Content-Security-Policy\" "
                     "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n<title>",
          to);
    html_text(to, run->name, MAX_NAME_BYTES);
    fputs(": training report</title>\n", to);
    html_style(to);
    fputs("</head>\n", to);
}

static void write_course(FILE *to, const json_t *summary)
{
    static const struct {
        const char *ending;
        const char *words;
    } endings[] = {{"target_auc", ", until the AUC reached its target"},
                   {"patience", ", until the evaluations stopped improving"}};
    double origin = number_at(summary, "continued_from_step");
    double steps = number_at(summary, "steps") - origin;
    const char *ending = text_at(summary, "ended");
    fprintf(to, "<p>Trained on %s samples in %s step%s",
            text_of_count(number_at(summary, "samples")).text, text_of_count(steps).text,
            steps == 1 ? "" : "s");
    for (int i = 0; ending && i < COUNT_OF(endings); i++) {
        fputs(strcmp(ending, endings[i].ending) == 0 ? endings[i].words : "", to);
    }
    fputs(".", to);
    if (origin > 0) {
        fprintf(to, " It continues another run from step %s.", text_of_count(origin).text);
    }
    if (number_at(summary, "resumed_from_step") > 0) {
        fprintf(to, " It was resumed at step %s.",
                text_of_count(number_at(summary, "resumed_from_step")).text);
    }
    fputs("</p>", to);
}

static bool write_page(FILE *to, const void *subject)
{
    const page *p = subject;
    const finished_run *run = p->run;
    write_head(to, run);
    fputs("<body>\n<header><p>Training report of shardbag " PACKAGE_VERSION "</p><h1>", to);
    html_name(to, run->name);
    fputs("</h1>\n", to);
    write_course(to, run->summary);
    fputs("</header>\n<main>\n", to);
    section_results(to, run);
    section_warnings(to, run);
    section_curves(to, run, p->history);
    fputs(run_label_count(run) == 1 ? "<div class=\"pair\">\n" : "<div>\n", to);
    section_calibration(to, run);
    section_data(to, run);
    fputs("</div>\n", to);
    section_time(to, run);
    section_plan(to, run->plan);
    html_begin_section(to, "Job");
    fputs("<pre>", to);
    html_text(to, p->job_text.data, MAX_JOB_BYTES);
    fputs("</pre>\n", to);
    html_end_section(to);
    fputs("</main>\n</body>\n</html>\n", to);
    return true;
}

sb_status page_of_run(arena *memory, const finished_run *run, span *text)
{
    SCOPED_ARENA(scratch);
    page p = {.run = run};
    SB_TRY(RESERVE(&scratch, p.history, 1));
    history_read(run, p.history);
    SB_TRY(job_emit(&scratch, job_to_json(run->job), &p.job_text));
    return write_to_text(memory, write_page, &p, text);
}
