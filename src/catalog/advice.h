// Knows which settings to look at when a catalog or its storage does not work.
#pragma once

#include <string>
#include <string_view>

#include "bergy/definitions.h"

namespace bergy::catalog {

struct Advice {
  /// Such as `Amazon S3 Tables at https://...`.
  std::string description;
  /// How bergy signs in, in words.
  std::string identity;
  /// For a REST catalog, where any answer shows that it can be reached.
  std::string url_to_knock_at;
  /// It answers 403, not 401, to credentials that it does not accept.
  bool forbids_strangers = false;

  std::string on_reaching;
  /// Empty if there is no signing in.
  std::string on_signing_in;
  /// For a REST catalog's other errors.
  std::string on_refusal;
};

/// Throws as opening the catalog would.
Advice advice_for(const CatalogOptions& options);

/// `place` is a location, or text that has one.
std::string storage_advice(std::string_view place, bool is_denied, bool may_be_vended);

}  // namespace bergy::catalog
