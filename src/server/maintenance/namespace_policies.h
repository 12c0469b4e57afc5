// Reads the policies of all namespaces, and their notes of registered tables, with one query.
#pragma once

#include <map>
#include <string>

#include "catalog/open.h"

namespace bergy::server {

class NamespacePolicies {
 public:
  explicit NamespacePolicies(const catalog::SqlCatalogParts& parts);

  /// What the namespace's tables inherit.
  Properties of(const Namespace& name) const;
  const Properties& registration_notes(const Namespace& name) const;
  /// It changes whenever one of them does.
  const std::string& digest() const { return digest_; }

 private:
  std::map<std::string, Properties> by_namespace_;
  std::map<std::string, Properties> notes_;
  std::string digest_;
};

}  // namespace bergy::server
