/* How the readers of typed lists, such as Parquet's, put them into a cell. */
#ifndef SB_SOURCE_LIST_SEPARATOR_H
#define SB_SOURCE_LIST_SEPARATOR_H

/* What stands between the items of a list: ASCII's unit separator. */
#define TYPED_LIST_SEPARATOR "\x1f"

#endif
