/* Chooses the loss and the condition of each label of a suggested job. */
#ifndef SB_STARTER_LABEL_ADVICE_H
#define SB_STARTER_LABEL_ADVICE_H

#include "starter/outcomes.h"

/* Sets `loss: poisson` and `given` in `data` where the rows show them, and adds to each label's
 * remarks what was chosen and how to choose otherwise. Refuses a label with nothing to learn. */
sb_status labels_advise(arena *memory, const data_excerpt *x, data_config *data,
                        excerpt_label *labels);

#endif
