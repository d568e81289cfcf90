/* Spells Arrow's values of a fixed width. Ids are hashes of these spellings, so stored models
 * depend on them and they must never change. */
#ifndef SB_SOURCE_ARROW_SCALARS_H
#define SB_SOURCE_ARROW_SCALARS_H

#include "source/arrow/value.h"

/* The longest is a decimal with a sign, 77 digits and 76 zeros. */
enum { MAX_SCALAR_BYTES = 160 };

/* Writes a boolean, a number, a UUID, a date or a time, and returns the end of the text. */
char *arrow_spell_scalar(const arrow_value *value, char *to);

#endif
