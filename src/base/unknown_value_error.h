// The failure of an upsert that a sync can mend.
#pragma once

#include "bergy/error.h"

namespace bergy {

/// A change leaves a value out as unchanged, and the table has no row to take it from.
class UnknownValueError : public InvalidInputError {
 public:
  using InvalidInputError::InvalidInputError;
};

}  // namespace bergy
