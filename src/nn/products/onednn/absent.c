/* What a build without oneDNN has in place of its back end. */
#include "nn/products/onednn.h"
#include "nn/products/onednn/release.h"

const product_backend *onednn_products(void)
{
    return NULL;
}

bool onednn_beats_fp32(void)
{
    return false;
}

const char *onednn_description(void)
{
    return "no";
}
