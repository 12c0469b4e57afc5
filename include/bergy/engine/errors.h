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

/// A catalog's server knows who we are, and does not give us that right.
class ForbiddenError : public AccessDeniedError {
 public:
  using AccessDeniedError::AccessDeniedError;
};

/// What `ask` gives, or else false or an empty list: for a look that the work can do without.
template <typename Ask>
auto unless_forbidden(const Ask& ask) -> decltype(ask()) {
  try {
    return ask();
  } catch (const ForbiddenError&) {
    return {};
  }
}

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
