/* Tells a quoted cell of several lines from two stray quotes with whole rows between them. */
#ifndef SB_SOURCE_STRAY_QUOTES_H
#define SB_SOURCE_STRAY_QUOTES_H

#include "base/text.h"

/* `text` is a row of several lines, as the tokenizer found it. A row should have `cell_count`
 * cells. */
bool quotes_swallow_rows(span text, span separator, int64_t cell_count);

/* Whether its first line is a whole row with a cell such as "12\"", which stays open only because
 * the backslash is not taken for an escape. */
bool quotes_need_backslashes(span text, span separator, int64_t cell_count);

#endif
