/* What the encoder's files share: reading the current row's cells, and adding to its record. */
#ifndef SB_DATA_ENCODE_CELLS_H
#define SB_DATA_ENCODE_CELLS_H

#include "data/encode/encoder.h"

static inline span unless_among(span value, name_list marks)
{
    return marks.count > 0 && value_is_among(value, marks) ? (span){value.data, 0} : value;
}

static inline span unless_missing(const encoder *e, span value)
{
    return unless_among(value, e->record_schema->job->data.missing);
}

static inline span cell_at(const encoder *e, int64_t column)
{
    return unless_missing(e, source_cell(&e->source, column));
}

static inline void note_sign(encoder *e, sign seen)
{
    parse_stats_note(&e->parse_stats, seen, e->source.line);
}

static inline bool read_number(encoder *e, span cell, double *number)
{
    return parse_stats_read_number(&e->parse_stats, e->source.line, cell, e->mark, number);
}

static inline void put_float(encoder *e, float number)
{
    memcpy(e->next, &number, sizeof number);
    e->next += sizeof number;
}

static inline void put_double(encoder *e, double number)
{
    memcpy(e->next, &number, sizeof number);
    e->next += sizeof number;
}

#endif
