/* The inline helpers for numbers and arrays that every layer uses, in one include. */
#ifndef SB_BASE_NUMBERS_H
#define SB_BASE_NUMBERS_H

#include "base/arithmetic.h"
#include "base/ints.h"
#include "base/matrix.h"
#include "base/range.h"

#endif
