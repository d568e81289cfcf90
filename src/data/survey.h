/* Learns a codebook from the training rows. */
#ifndef SB_DATA_SURVEY_H
#define SB_DATA_SURVEY_H

#include "data/dataset.h"
#include "data/decoder.h"
#include "dist/context.h"

/* Collective. Adds to the decoder's codebook, in the arena. New values are numbered as they first
 * appear, whatever the number of ranks. Only rank 0 gets their words. */
sb_status survey_learn(arena *memory, sb_context *context, const dataset *train, decoder *d);

#endif
