/* Reads labels, numbers and lists from cells. The caller adds file and line to errors. */
#ifndef SB_SOURCE_VALUES_H
#define SB_SOURCE_VALUES_H

#include <math.h>

#include "job/job.h"

/* What a number shows of its file's decimal mark. Unless commas separate the cells, 1,500 and 1.500
 * can each be one and a half or fifteen hundred, so some other number has to show the mark. */
typedef struct mark_shown {
    decimal_mark mark; /* MARK_AUTO if the number has none, or the mark was known */
    bool is_doubtful;  /* the mark could be a thousands separator */
} mark_shown;

/* The character of each decimal_mark. */
extern const char MARK_BYTES[];

/* With MARK_AUTO, a number may have either mark. False if it is no finite number. */
bool value_to_number(span cell, decimal_mark mark, double *number, mark_shown *shown);

/* Reads inf, infinity or nan, with any sign and in any letter case. */
bool value_to_non_finite(span cell, double *number);

/* Whether the text is a usual way to say that a value is missing, or a spreadsheet's error. */
bool is_null_mark(span text);

/* The error for a cell that value_to_number could not read. */
sb_status value_refuse_number(span cell, decimal_mark mark);

/* Whether the cell is exactly one of `marks`, apart from a zero fraction as in 7.0 or 7,00. */
bool value_is_among(span cell, name_list marks);

typedef enum label_value {
    LABEL_POSITIVE,
    LABEL_NEGATIVE,
    LABEL_ZERO, /* 0 and -1 are negative too, but one column may not have both */
    LABEL_MINUS_ONE,
    LABEL_NUMBER, /* an amount, or a probability other than 0 and 1 */
    LABEL_EMPTY,
    LABEL_DROPPED
} label_value;

typedef struct parsed_label {
    label_value value;
    double number;    /* the cell's, or NaN if it is none */
    mark_shown shown; /* only where the mark matters: for an amount, or under a threshold */
} parsed_label;

/* `label` is from data_label, and `mark` is the file's. */
sb_status value_to_label(span cell, const label_config *label, name_list missing, decimal_mark mark,
                         parsed_label *parsed);

/* What the model is to predict: 1, 0, a probability or an amount; or NaN for nothing. */
static inline double label_target(parsed_label parsed)
{
    return parsed.value < LABEL_NUMBER    ? parsed.value == LABEL_POSITIVE
           : parsed.value == LABEL_NUMBER ? parsed.number
                                          : NAN;
}

sb_status value_to_direct_id(span cell, int64_t rows, int64_t *id);

/* Of a list as R or Scala prints it, such as c(3, 4), the part from the parenthesis on. Any other
 * cell stays as it is. */
span value_drop_constructor(span cell);

/* A list without the brackets or braces that Python, JSON and SQL put around it. */
span value_open_list(span cell);

/* The same for a list with that separator, which may be a tuple too. Parentheses stay around a lone
 * word, as in (none), and where each item has its own. */
span value_open_list_of(span cell, span separator);

/* Cuts an item at its last weight separator, and gives the text after that. False, with the item
 * as it was and an empty weight, if it has no such separator. */
bool value_take_weight(span *item, span separator, span *weight);

/* An item without the quotes around it. */
span value_unquote(span item);

/* Removes the first item from `*list`, with the separator after it and any quotes around it. With
 * an empty separator, the whole list is one item. */
span value_take_item(span *list, span separator);

#endif
