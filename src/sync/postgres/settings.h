// What a sync from PostgreSQL has been asked to do.
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "bergy/catalog.h"
#include "sync/postgres/tables/source_table.h"

namespace bergy::syncing::postgres {

struct Settings {
  /// It may hold a password, so no message has it.
  std::string url;
  Catalog catalog;
  Namespace target;
  std::string sync_name;
  std::chrono::milliseconds commit_every{};
  /// All if it is empty.
  std::vector<TableName> tables;
  /// Stops at a snapshot of the source, and keeps that open.
  bool is_verifying = false;
  std::function<void(const std::string& line)> note;
};

}  // namespace bergy::syncing::postgres
