/* Which oneDNN this process has. */
#ifndef SB_NN_PRODUCTS_ONEDNN_RELEASE_H
#define SB_NN_PRODUCTS_ONEDNN_RELEASE_H

/* oneDNN's release, "no" in a build without it, or why it cannot be used. It lasts for ever. */
const char *onednn_description(void);

#endif
