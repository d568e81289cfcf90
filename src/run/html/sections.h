/* The sections of the page, in their order. One with nothing to show writes nothing. */
#ifndef SB_RUN_HTML_SECTIONS_H
#define SB_RUN_HTML_SECTIONS_H

#include "run/html/history.h"

void section_results(FILE *to, const finished_run *run);
void section_warnings(FILE *to, const finished_run *run);
void section_curves(FILE *to, const finished_run *run, const run_history *history);
void section_calibration(FILE *to, const finished_run *run);
void section_data(FILE *to, const finished_run *run);
void section_time(FILE *to, const finished_run *run);
void section_plan(FILE *to, const plan *p);

#endif
