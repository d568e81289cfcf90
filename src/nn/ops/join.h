/* Brings values into the shape in which an instruction reads them. */
#ifndef SB_NN_OPS_JOIN_H
#define SB_NN_OPS_JOIN_H

#include "nn/program.h"

/* Gives the values side by side, with a row for each of the domain's, in this type. An instruction
 * of that domain needs no index to read it. Nothing is copied if that is how they lie already, or
 * if they were joined so before. `joined` may point into `values`. */
sb_status program_join(program *p, value_list values, const domain *d, sb_dtype type,
                       value **joined);

/* Replaces a value by an fp32 copy in its own domain, unless it is fp32. */
sb_status program_widen(program *p, value **v);

#endif
