/* Puts a user's names and cells into comments and warnings. */
#ifndef SB_STARTER_QUOTING_H
#define SB_STARTER_QUOTING_H

#include "base/arena.h"
#include "base/text.h"

/* Gives the text in quotes and on one line, with YAML's escapes. A long text is cut short. */
sb_status quote_text(arena *memory, span text, const char **quoted);

#endif
