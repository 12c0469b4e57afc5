// The settings of `bergy serve --maintain`.
#pragma once

#include <chrono>

namespace bergy::server {

struct MaintenanceOptions {
  bool is_enabled = false;
  /// 0 means a quarter of the Runtime's, and at least one.
  int threads = 0;
  /// For how long after it has loaded a table a client may still be writing to it.
  std::chrono::milliseconds writer_timeout = std::chrono::minutes(15);
  /// For how long the answer to a commit may wait while the table is maintained.
  std::chrono::milliseconds longest_pause = std::chrono::seconds(10);
  /// So long after a replica has fallen silent, others take over its table.
  std::chrono::milliseconds lease = std::chrono::seconds(15);
};

}  // namespace bergy::server
