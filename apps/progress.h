/* Callbacks for the library that print progress and warnings to standard error. */
#ifndef SHARDBAG_APPS_PROGRESS_H
#define SHARDBAG_APPS_PROGRESS_H

#include <shardbag.h>

void print_warning(const char *message, void *user);
void print_parsed(const sb_parse_note *note, void *user);
void print_checkpoint(const sb_checkpoint_note *note, void *user);
void print_start(const sb_start_note *note, void *user);
void print_progress(const sb_progress *p, void *user);
void print_evaluation(const sb_evaluation *e, void *user);

#endif
