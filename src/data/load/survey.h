/* Learns a codebook from the training rows. */
#ifndef SB_DATA_LOAD_SURVEY_H
#define SB_DATA_LOAD_SURVEY_H

#include "comm/context.h"
#include "data/encode/decoder.h"
#include "data/load/dataset.h"

/* Collective. Adds to the decoder's codebook, in the arena. New values are numbered as they first
 * appear, whatever the number of ranks. Only rank 0 gets their words. */
sb_status survey_learn(arena *memory, sb_context *context, const dataset *train, decoder *d);

#endif
