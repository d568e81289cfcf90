/* Tells whether all the data files of an Iceberg table are in its current snapshot. */
#ifndef SB_SOURCE_LAKE_ICEBERG_H
#define SB_SOURCE_LAKE_ICEBERG_H

#include "base/arena.h"

#define ICEBERG_DATA_FOLDER "data"

/* Refuses a table for which that is not certain. A folder that is no Iceberg table passes. */
sb_status iceberg_check(const char *table);

#endif
