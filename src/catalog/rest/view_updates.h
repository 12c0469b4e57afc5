// Applies the REST protocol's requests that create or change a view.
#pragma once

#include "base/json.h"
#include "bergy/error.h"
#include "bergy/spec/view_metadata.h"

namespace bergy::catalog::rest {

/// A version has two queries in one dialect. Java's client expects a type of error of its own for that.
class RepeatedDialectError : public InvalidInputError {
 public:
  using InvalidInputError::InvalidInputError;
};

/// From a CreateViewRequest. The location is empty unless it names one.
ViewMetadata view_to_create(Json request);
/// From a CommitViewRequest. Throws ConflictError if a requirement fails, and InvalidInputError.
ViewMetadata apply_view_updates(ViewMetadata view, Json request);

}  // namespace bergy::catalog::rest
