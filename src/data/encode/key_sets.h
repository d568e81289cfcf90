/* The keys of an attention block run side by side, id for id. A *key set* is the inputs that must
 * do so, through one block or several. Their lists keep a place for an empty item if any other list
 * of the set has an id there, and a *placeholder* fills it. */
#ifndef SB_DATA_ENCODE_KEY_SETS_H
#define SB_DATA_ENCODE_KEY_SETS_H

#include "data/encode/record_schema.h"

/* Gives each input its set. Refuses a set whose lists would be cut, or made, in different ways. */
sb_status key_sets_find(record_schema *r);

/* The placeholder of a vocabulary, which is no value's code. */
enum { NO_CODE = 0 };

/* Refuses an input whose table has no row for a placeholder, since each row means one value. */
sb_status key_set_check_placeholder(const input *in);

/* As record_put_id, for the id that stands for row 0, or for a keyed table's empty text. */
uint8_t *key_set_put_placeholder(uint8_t *to, const input *in);

#endif
