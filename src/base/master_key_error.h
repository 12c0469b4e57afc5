// The error that tells a master key which cannot be had from a refusal of the storage.
#pragma once

#include "bergy/engine/errors.h"

namespace bergy {

/// A table's master key is missing, forbidden or wrong. That is no damage, and trying again does not help.
class MasterKeyError : public AccessDeniedError {
 public:
  using AccessDeniedError::AccessDeniedError;
};

}  // namespace bergy
