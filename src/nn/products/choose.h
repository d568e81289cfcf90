/* Which back end computes a model's products. */
#ifndef SB_NN_PRODUCTS_CHOOSE_H
#define SB_NN_PRODUCTS_CHOOSE_H

#include "job/job.h"
#include "nn/products/products.h"

/* fp32 products, the fastest way that the kernel set allows. They need an earlier blas_prepare. */
const product_backend *fp32_products(const kernel_set *kernels);

/* bf16 products for any processor: fp32_products of operands that were rounded. */
extern const product_backend ROUNDED_PRODUCTS;

/* Whether a model of this size trains in bf16 on a processor where that is faster. */
bool products_may_be_bf16(precision wanted, int64_t weight_count);

typedef enum model_use { FOR_SCORES, FOR_GRADIENTS } model_use;

/* `auto` gives bf16 only for gradients, so that a model scores alike on every machine. */
const product_backend *products_choose(precision wanted, const kernel_set *kernels, model_use use,
                                       int64_t weight_count);

#endif
