/* Makes Arrow's decimals of 256 bits from the bytes that DuckDB gives for a wide decimal. Both
 * functions change one leaf of the field that holds it. */
#ifndef SB_SOURCE_PARQUET_DECIMALS_H
#define SB_SOURCE_PARQUET_DECIMALS_H

#include "source/arrow/abi.h"
#include "source/parquet/footer.h"

sb_status wide_decimal_describe(wide_decimal d, arrow_schema *top);

/* The field has passed wide_decimal_describe. The values are put in `*widened`, which grows. */
sb_status wide_decimal_convert(arena *memory, wide_decimal d, arrow_array *top, char **widened);

#endif
