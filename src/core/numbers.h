/* The inline helpers for numbers and arrays that every layer uses, in one include. */
#ifndef SB_CORE_NUMBERS_H
#define SB_CORE_NUMBERS_H

#include "core/arithmetic.h"
#include "core/ints.h"
#include "core/matrix.h"
#include "core/range.h"

#endif
