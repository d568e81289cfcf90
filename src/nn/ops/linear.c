/* The three matrix products of a linear layer. team_pause after each lets communication
 * progress. */
#include "nn/ops/linear.h"

#include "nn/blas.h"

void linear_forward(const lane *l, const linear *layer, sb_matrix in, sb_matrix out)
{
    blas_multiply(out, in, AS_IT_IS, layer->weight->parameters.weights, TRANSPOSED, 0);
    team_pause(l->team);
}

void linear_backward(const lane *l, const linear *layer, activation in, sb_matrix out_gradient,
                     bool adds)
{
    sb_matrix weights = layer->weight->parameters.weights;
    sb_matrix gradient = matrix_of(lane_gradient(l, layer->weight), weights.rows, weights.columns);
    blas_multiply(gradient, out_gradient, TRANSPOSED, in.value, AS_IT_IS, 1);
    team_pause(l->team);
    if (in.gradient.data) {
        blas_multiply(in.gradient, out_gradient, AS_IT_IS, weights, AS_IT_IS, adds);
        team_pause(l->team);
    }
}
