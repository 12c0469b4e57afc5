// Tells one catalog from another, which the name that a user gives it does not.
#pragma once

#include <string>

#include "table/catalog.h"

namespace bergy::table {

class Addressed {
 public:
  virtual ~Addressed() = default;

  /// The same in every program that opens the catalog in the same way. It may hold a secret, so neither show
  /// nor store it. Route the name first.
  static std::string of(const Catalog& catalog) {
    const auto* addressed = dynamic_cast<const Addressed*>(&catalog);
    return addressed != nullptr ? addressed->address() : catalog.name();
  }

 private:
  virtual std::string address() const = 0;
};

}  // namespace bergy::table
