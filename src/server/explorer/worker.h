// Answers the questions that need SQL in a process of their own.
#pragma once

#include <chrono>

#include "server/explorer/inspection.h"
#include "server/http/exchange.h"
#include "server/options.h"

// A filter comes from anyone who may read the table. DuckDB cannot stop inside a function, and counts little
// of what functions allocate, so only the end of a process bounds what a filter costs. A crash then also
// leaves the catalog running. The worker reads one job from its standard input, and writes the status of the
// response, in three digits, and its body to its standard output.
namespace bergy::server {

inline constexpr int kMostWorkers = 2;
inline constexpr std::chrono::seconds kLongestWaitForWorker{20};
inline constexpr int64_t kMostWorkerBytes = int64_t{1} << 30;
inline constexpr std::chrono::seconds kMostWorkerCpuTime{10};
inline constexpr std::chrono::seconds kLongestWorkerLife{60};

/// All that a worker needs. The caller's right to read the table has been checked.
struct WorkerJob {
  CatalogOptions catalog;
  std::vector<std::string> allowed_roots;
  Identifier table;
  std::string metadata_location;
  std::string metadata_json;
  Question question;
};

std::string encode_job(const WorkerJob& job);
WorkerJob decode_job(std::string_view bytes);

/// Starts `command`, and waits for its answer. It is ended if this thread is cancelled.
Response ask_worker(const std::vector<std::string>& command, const WorkerJob& job);

/// The whole life of the process that `ask_worker` starts.
[[noreturn]] void run_explorer_worker(const SqlFunctions& sql);

}  // namespace bergy::server
