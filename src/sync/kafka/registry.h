// Looks schemas up in a registry that has Confluent's API.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "bergy/engine/stream_records.h"
#include "bergy/storage/web_documents.h"

namespace bergy::syncing::kafka {

bool is_registry_setting(const std::string& key);

class Registry {
 public:
  /// Takes Settings::registry. Throws InvalidInputError.
  explicit Registry(const Properties& settings);

  /// As RecordOptions::find_schema. An outage is a SourceUnavailableError.
  RegisteredSchema find(int32_t id) const;

 private:
  struct Entry {
    std::string type;
    std::string text;
    /// The paths of the schemas that it refers to.
    std::vector<std::string> references;
  };

  void add_with_references(Entry entry, std::set<std::string>& seen, std::vector<std::string>& texts) const;
  Entry fetch(const std::string& path) const;

  /// They are replicas, and are tried in turn.
  std::vector<std::string> urls_;
  Properties headers_;
  WebDocuments documents_;
};

}  // namespace bergy::syncing::kafka
