/* The model of a suggested job, and how it is trained. */
#ifndef SB_STARTER_TRAINING_H
#define SB_STARTER_TRAINING_H

#include "starter/job_text.h"

/* Writes the sections model, optimizer and train. */
void training_write(FILE *to, const suggested_job *job);

#endif
