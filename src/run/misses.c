/* Sums the counts of what a decoder did not find. */
#include "run/misses.h"

#include "comm/collective.h"

sb_status misses_sum(sb_context *context, const record_schema *schema, misses *m)
{
    SB_TRY(comm_reduce_ints(context, COMM_SUM, &m->rows, 1));
    SB_TRY(comm_reduce_ints(context, COMM_SUM, m->ids, (int)schema->input_count));
    SB_TRY(comm_reduce_ints(context, COMM_SUM, m->unknown, (int)schema->input_count));
    return comm_reduce_ints(context, COMM_SUM, m->unmatched, (int)schema->layout_count);
}
