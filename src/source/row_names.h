/* Recognises R's row names: write.table starts each row with one, and gives the header no cell for
 * them. */
#ifndef SB_SOURCE_ROW_NAMES_H
#define SB_SOURCE_ROW_NAMES_H

#include "source/header.h"

/* Looks at the rows after the header, and leaves the reader where it was. If they have names, it
 * gives the header an empty first one. After an error, the reader's line is the one at fault. */
sb_status row_names_find(arena *memory, row_reader *r, file_header *header);

#endif
