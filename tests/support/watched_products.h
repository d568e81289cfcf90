/* A back end for products that passes them on to a model's own. It counts their work, holds their
 * caller to the layouts of products.h, and spoils all that a back end may. One model at a time. */
#ifndef SB_TESTS_WATCHED_PRODUCTS_H
#define SB_TESTS_WATCHED_PRODUCTS_H

#include "nn/model.h"

/* Puts it in the place of the model's back end, which is one for both uses. The caller may change
 * its products_per_copy. */
product_backend *watch_products(model *m);

/* Since the last call. Padding is not counted. */
int64_t take_multiply_adds(void);

#endif
