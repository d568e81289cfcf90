/* Reads labels, numbers and lists from cells. Errors name no place. */
#ifndef SB_SOURCE_VALUES_H
#define SB_SOURCE_VALUES_H

#include "job/job.h"

/* What a number shows of its file's decimal mark. Unless commas separate the cells, 1,500 and 1.500
 * can each be one and a half or fifteen hundred, so some other number has to show the mark. */
typedef struct mark_shown {
    decimal_mark mark; /* MARK_AUTO if it shows none, or none was asked for */
    bool is_doubtful;
} mark_shown;

/* By decimal_mark. */
extern const char MARK_BYTES[];

/* With MARK_AUTO, a number may have either mark. False if it is no finite number. */
bool value_to_number(span cell, decimal_mark mark, double *number, mark_shown *shown);

/* The error for a cell that value_to_number could not read. */
sb_status value_refuse_number(span cell, decimal_mark mark);

/* Whether it is one of the marks, to the byte but for a fraction as in 7.0 or 7,00. */
bool value_is_among(span cell, name_list marks);

typedef enum label_value {
    LABEL_POSITIVE,
    LABEL_NEGATIVE,
    LABEL_ZERO, /* this and the next are negative too, but one label cannot have both */
    LABEL_MINUS_ONE,
    LABEL_DROPPED
} label_value;

/* `number` is what the cell holds as one, or NaN. */
sb_status value_to_label(span cell, double number, const label_rule *rule, name_list missing,
                         label_value *label);

sb_status value_to_direct_id(span cell, int64_t rows, int64_t *id);

/* A list without the brackets or braces that Python, JSON and SQL put around it. */
span value_open_list(span cell);

/* Removes the first item from `*list`, with the separator after it and any quotes around it. An
 * empty separator is none. */
span value_take_item(span *list, span separator);

#endif
