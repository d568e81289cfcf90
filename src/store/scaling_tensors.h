/* The tensors of a codebook that hold numbers: its tables' buckets and its dense scaling. */
#ifndef SB_STORE_SCALING_TENSORS_H
#define SB_STORE_SCALING_TENSORS_H

#include "data/encode/codebook.h"
#include "format/tensor_slices.h"

/* Adds them to a list. */
sb_status scaling_tensors_list(arena *memory, const sb_job *job, const codebook *book,
                               slice_list *list);

/* Reads them into a codebook from codebook_init, whose arena is `memory`. */
sb_status scaling_tensors_read(arena *memory, const sb_job *job, const tensor_file *from,
                               const codebook *book);

/* Continues a vocabularies' checksum with them. */
uint64_t checksum_after_scaling(uint64_t checksum, const sb_job *job, const codebook *book);

#endif
