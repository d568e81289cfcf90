/* The part of a record schema that makes histories. */
#ifndef SB_DATA_ENCODE_TIMELINES_H
#define SB_DATA_ENCODE_TIMELINES_H

#include "data/encode/record_schema.h"

/* Gives each input that names a history its timeline, and the schema those timelines. */
sb_status timelines_find(arena *memory, record_schema *r);

/* Adds the timelines' keys to the columns of a layout. */
sb_status timelines_add_keys(arena *memory, const record_schema *r, record_layout *layout);

/* Whether any timeline is given a label. */
bool timelines_are_given(const record_schema *r);

/* Whether a row's labels decide if it is an event: by that, or because they may drop it. */
bool timelines_need_labels(const record_schema *r);

/* A schema whose records hold only what events need, so that files may lack the other columns. It
 * shares the inputs and the joins' layouts of `r`. */
sb_status timelines_narrow_schema(arena *memory, const record_schema *r, bool has_labels,
                                  record_schema *narrow);

#endif
