/* What a user can always do with a table that is refused. */
#ifndef SB_SOURCE_LAKE_ADVICE_H
#define SB_SOURCE_LAKE_ADVICE_H

#define COPY_ADVICE "write the table's rows to another folder as plain Parquet"

#endif
