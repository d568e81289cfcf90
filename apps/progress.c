/* Prints progress and warnings. They are whole lines, with no cursor movement, since under mpirun
 * and Slurm standard error is a pipe or a log. */
#include "progress.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "summary.h"

void print_warning(const char *message, void *user)
{
    (void)user;
    fprintf(stderr, "warning: %s\n", message);
}

void print_parsed(const sb_parse_note *note, void *user)
{
    (void)user;
    fprintf(stderr, "parsed %s: %" PRId64 " rows, %.1f MB in %.2f s on %" PRId64 " rank%s\n",
            note->path, note->rows, (double)note->bytes / 1e6, note->seconds, note->ranks,
            note->ranks == 1 ? "" : "s");
}

void print_checkpoint(const sb_checkpoint_note *note, void *user)
{
    (void)user;
    fprintf(stderr, "%s %s: %.1f MB in %.2f s\n", note->was_read ? "resumed from" : "wrote",
            note->folder, (double)note->bytes / 1e6, note->seconds);
}

void print_start(const sb_start_note *note, void *user)
{
    (void)user;
    fprintf(stderr,
            "training on %" PRId64 " rank%s of %" PRId64
            " thread%s, with %s kernels and %s products\n",
            note->ranks, note->ranks == 1 ? "" : "s", note->threads, note->threads == 1 ? "" : "s",
            note->kernels, note->precision);
}

void print_progress(const sb_progress *p, void *user)
{
    (void)user;
    int64_t left = (int64_t)ceil(p->seconds_left);
    fprintf(stderr,
            "epoch %" PRId64 "/%" PRId64 "  step %" PRId64 "/%" PRId64
            "  loss %.4f  %.0f samples/s  "
            "%" PRId64 ":%02" PRId64 ":%02" PRId64 " left\n",
            p->epoch, p->epoch_count, p->step, p->step_count, p->loss, p->samples_per_s,
            left / 3600, left / 60 % 60, left % 60);
}

void print_evaluation(const sb_evaluation *e, void *user)
{
    (void)user;
    for (const sb_metrics *m = e->labels; m < e->labels + e->label_count; m++) {
        char group_auc[32] = "";
        char at_top[96] = "";
        if (!isnan(m->group_auc)) {
            snprintf(group_auc, sizeof group_auc, ", group AUC %.4f", m->group_auc);
        }
        if (m->groups_with_both > 0) {
            snprintf(at_top, sizeof at_top, ", NDCG@%" PRId64 " %.4f, recall@%" PRId64 " %.4f",
                     e->top, m->ndcg, e->top, m->recall);
        }
        print_title(stderr, "eval", e, m);
        fprintf(stderr, " at step %" PRId64 ": %s%s%s\n", e->step, main_figures(m).text, group_auc,
                at_top);
    }
}
