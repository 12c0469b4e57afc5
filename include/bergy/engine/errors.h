// Finer kinds of the errors in bergy/error.h, which a FileIO or a Metastore throws and a front end tells
// apart.
#pragma once

#include "bergy/error.h"

namespace bergy {

/// The server rejected our credentials, or they do not allow the request.
class AccessDeniedError : public IoError {
 public:
  using IoError::IoError;
};

/// A namespace cannot be dropped while it holds a table, a view or another namespace.
class NamespaceNotEmptyError : public InvalidInputError {
 public:
  using InvalidInputError::InvalidInputError;
};

/// Another writer moved the pointer first. Nothing landed, and the change may be built again on top.
class StaleBaseError : public ConflictError {
 public:
  using ConflictError::ConflictError;
};

}  // namespace bergy
