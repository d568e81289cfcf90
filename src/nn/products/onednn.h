/* bf16 products on oneDNN, which a build may lack. */
#ifndef SB_NN_PRODUCTS_ONEDNN_H
#define SB_NN_PRODUCTS_ONEDNN_H

#include "nn/products/products.h"

/* NULL if the build lacks oneDNN, it cannot be loaded, or it has no kernels for bf16 instructions
 * of this processor. Its ReLU keeps NaN, and gives -0 for a negative sum. */
const product_backend *onednn_products(void);

/* Whether those run on instructions that make them faster than fp32 products. */
bool onednn_beats_fp32(void);

#endif
