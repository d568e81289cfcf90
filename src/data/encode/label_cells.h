/* Reads the label cells of the encoder's current row. */
#ifndef SB_DATA_ENCODE_LABEL_CELLS_H
#define SB_DATA_ENCODE_LABEL_CELLS_H

#include "data/encode/encoder.h"

typedef struct row_labels {
    parsed_label items[SB_MAX_LABELS];
    bool applies[SB_MAX_LABELS]; /* it has no `given` label, or that is positive */
    bool is_dropped;             /* by drop_labels, whatever the row's other labels hold */
    bool is_useless; /* it has no label at all, and the job has no history that could list it */
} row_labels;

/* `is_dropped` starts as false. The cell of a label that does not apply is not read, and the label
 * is empty. An error names its column. */
sb_status label_cells_read(encoder *e, row_labels *labels);

/* Counts the labels of a row that is neither bad nor dropped. */
void label_cells_note(encoder *e, const row_labels *labels);

#endif
