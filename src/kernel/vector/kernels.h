/* The vector kernels, written once. The file that includes this one defines:
 *
 *   KERNEL, INLINE            how to declare a function for its instruction set
 *   vector, LANES             a type with + - * /, and the floats in it
 *   PANEL_VECTORS             how many of them, six times over, leave four registers free
 *   SPARSE_PERCENT            the share of numbers other than zero below which skipping zeros pays
 *   load(from, count)         the first `count` lanes, with zeros after them
 *   store(to, v, count)       the first `count` lanes
 *   load_bf16(from)           a whole vector, widened
 *   load_int8(from)           the same from signed bytes
 *   stream(to, v), fence()    an aligned store past the caches, and the wait for all of those
 *   sum_lanes_of_four(to, v)  sum_lanes of v[0] to v[3]
 *   raise_to_magnitudes(a, v) larger_magnitude in each lane, for an `a` with no signs
 *   at_least(least, v)        the larger in each lane, or v's if that is NaN
 *   nonzero_lanes(v)          a bit for each lane that is not zero
 *   transpose_four(to, to_stride, from, from_stride)
 *   splat, multiply_add, square_root, sum_lanes */
#include "kernel/attention_loops.h"
#include "kernel/dense_loops.h"
#include "kernel/mixture_loops.h"
#include "kernel/vector/interact.h"
#include "kernel/vector/multiply.h"
#include "kernel/vector/multiply_narrow.h"
#include "kernel/vector/pack.h"
#include "kernel/vector/pool.h"
#include "kernel/vector/sweep.h"
#include "kernel/vector/update.h"

#define VECTOR_KERNELS(set_name) \
    { \
        .name = (set_name), .pool = pool, .pool_at = pool_at, .gather = gather, \
        .scatter_add = scatter_add, .sweep = sweep, .update_rows = update_rows, \
        .square_rows = square_rows, .update_all = update_all, \
        .dense = {.multiply = multiply, \
                  .skips_zeros = skips_zeros, \
                  .add_narrow_product = add_narrow_product, \
                  .pack = pack, \
                  .transpose = transpose, \
                  .panel_columns = PANEL_COLUMNS, \
                  .interact = interact, \
                  .interact_backward = interact_backward, \
                  DENSE_LOOPS, \
                  MIXTURE_LOOPS, \
                  ATTENTION_LOOPS}, \
    }
