/* The small parts of the page: users' text, numbers, and the elements that sections share. */
#ifndef SB_RUN_HTML_MARKUP_H
#define SB_RUN_HTML_MARKUP_H

#include <stdio.h>

#include "format/json.h"

enum { MAX_NAME_BYTES = 120, COLOUR_COUNT = 6 };

/* Writes UTF-8 so that it stays text, in an element or a quoted attribute. What is past
 * `most_bytes` becomes an ellipsis. NULL is empty. */
void html_text(FILE *to, const char *text, int64_t most_bytes);

/* The same for a name, which cannot change the direction of the text around it. */
void html_name(FILE *to, const char *name);

/* NULL if the object has no such text. */
const char *text_at(const json_t *object, const char *key);

/* As in "12,345". This and the next give a dash for NaN. */
short_text text_of_count(double count);

/* As in "0.6931". */
short_text text_of_metric(double value);

/* `title` is markup, as are `name` and `value` below. */
void html_begin_section(FILE *to, const char *title);
void html_end_section(FILE *to);

/* A named figure, within <dl class="facts">. */
void html_fact(FILE *to, const char *name, const char *value);

/* One part of a <div class="bar">, which takes `share` of its width. */
void html_bar_part(FILE *to, int colour, double share);

/* An entry of a <p class="legend">. */
void html_legend_entry(FILE *to, int colour, const char *name);

#endif
