/* Draws a run's loss in plain ASCII, since standard output may be a batch job's log. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "command.h"

enum { CURVE_LINES = 10 };

void print_loss_curve(const sb_loss_curve *curve, int64_t first_step, int64_t last_step)
{
    double least = INFINITY;
    double most = -INFINITY;
    for (int64_t i = 0; i < curve->count; i++) {
        least = fmin(least, curve->losses[i]);
        most = fmax(most, curve->losses[i]);
    }
    int lines = most > least ? CURVE_LINES : 1;
    double line_height = (most - least) / (CURVE_LINES - 1);
    printf("training loss\n");
    for (int line = 0; line < lines; line++) {
        printf("%8.4f |", most - line * line_height);
        for (int64_t i = 0, column = 0; i < curve->count; i++) {
            if (lines == 1 || lround((most - curve->losses[i]) / line_height) == line) {
                printf("%*s*", (int)(i - column), "");
                column = i + 1;
            }
        }
        printf("\n");
    }
    printf("%8s +", "");
    for (int64_t i = 0; i < curve->count; i++) {
        printf("-");
    }
    printf("\n%8s  steps %" PRId64 " to %" PRId64 "\n", "", first_step, last_step);
}
