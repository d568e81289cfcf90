/* What several data files show only together. One of them may be empty, and one of JSON Lines may
 * lack a column in all its rows. Each call ignores the request's path, needs at least one file, and
 * reads no more of them than it must. */
#ifndef SB_SOURCE_SOURCES_H
#define SB_SOURCE_SOURCES_H

#include "source/source.h"

/* The header of the first file that has rows. For JSON Lines it has all keys of the first
 * `row_count` rows of the files, and the requested ones. Refuses files that are all empty, and a
 * requested column that no row has. */
sb_status sources_list_columns(arena *memory, const source_request *request, name_list files,
                               int64_t row_count, file_header *header);

/* Only refuses as that does. */
sb_status sources_require(const source_request *request, name_list files);

/* Sets `is_list` for each requested column that is a list in the first Parquet file or frame with
 * rows, or an array in JSON Lines before that. */
sb_status sources_find_lists(const source_request *request, name_list files, bool *is_list);

#endif
