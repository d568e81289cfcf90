/* bf16 products on oneDNN, which a build may lack. */
#ifndef SB_NN_PRODUCTS_ONEDNN_H
#define SB_NN_PRODUCTS_ONEDNN_H

#include "nn/products/products.h"

/* NULL if the build lacks oneDNN, or oneDNN has no bf16 products for this processor. */
const product_backend *onednn_products(void);

/* Whether those run on instructions that make them faster than fp32 products. */
bool onednn_beats_fp32(void);

#endif
