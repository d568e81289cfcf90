/* Adds up values of several domains. */
#ifndef SB_NN_OPS_SUM_H
#define SB_NN_OPS_SUM_H

#include "nn/program.h"

/* output = the sum of the fp32 terms, each expanded to the output's domain; then ReLU if asked. */
sb_status program_sum(program *p, value_list terms, bool relu, value *output);

#endif
