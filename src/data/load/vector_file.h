/* A text or Parquet file of vectors by id: each row has an id, and either a column for each
 * number or one list of them all. */
#ifndef SB_DATA_LOAD_VECTOR_FILE_H
#define SB_DATA_LOAD_VECTOR_FILE_H

#include "job/job.h"

/* As paths_expand takes them. */
static inline name_list vector_files_of(const table_config *table)
{
    return (name_list){(const char **)&table->vectors.file, table->vectors.file != NULL};
}

/* The id is as id_of_value gives it. */
typedef sb_status vector_taker(void *user, int64_t id, const float *vector);

/* Reads the files of a table's `vectors`. Errors name the file and the line. */
sb_status vector_files_read(const sb_job *job, const table_config *table, vector_taker *take,
                            void *user);

#endif
