/* Turns a job's precision into a back end. */
#include "nn/products/choose.h"

#include "nn/products/onednn.h"

/* In a smaller model, padding, conversions and the calls into oneDNN are too large a part for bf16
 * to be sure to gain. */
enum { LEAST_WEIGHTS_FOR_BF16 = 1 << 15 };

bool products_may_be_bf16(precision wanted, int64_t weight_count)
{
    return wanted == PRECISION_BF16 ||
           (wanted == PRECISION_AUTO && weight_count >= LEAST_WEIGHTS_FOR_BF16);
}

/* Holding the kernels to AVX2, as for results that repeat on other machines, also rules it out. */
static bool bf16_is_faster(const kernel_set *kernels)
{
    return kernels == kernels_at(kernels_best_level()) && onednn_beats_fp32();
}

const product_backend *products_choose(precision wanted, const kernel_set *kernels, model_use use,
                                       int64_t weight_count)
{
    if (products_may_be_bf16(wanted, weight_count) &&
        (wanted == PRECISION_BF16 || (use == FOR_GRADIENTS && bf16_is_faster(kernels)))) {
        return onednn_products() ? onednn_products() : &ROUNDED_PRODUCTS;
    }
    return fp32_products(kernels);
}
