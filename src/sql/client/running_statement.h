// Lets a driver pull a SQL statement's rows from a queue while the statement runs.
#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <future>
#include <map>
#include <mutex>

#include "bergy/arrow/types.h"
#include "sql/session/session.h"

namespace bergy::sql {

/// Asked while a call waits, and may be empty. Once it says yes, the statement is cancelled.
using Interrupted = std::function<bool()>;

/// Runs a statement on a thread of its own, so that the rows which a session pushes can be pulled.
/// Safe to share between threads. Hold no lock that the statement's inputs may need, such as Python's.
class RunningStatement final : private ResultHandler {
 public:
  /// Calls the session, and returns its message.
  using Work = std::function<std::string(Session& session, ResultHandler& handler)>;

  struct Report {
    std::vector<ResultColumn> columns;
    /// Null unless the statement has a result.
    std::shared_ptr<arrow::Schema> schema;
    std::string message;
    std::optional<int64_t> rows_changed;
  };

  /// The session must last, and be left alone, until `finish` has returned.
  RunningStatement(Session& session, Work work, std::map<std::string, Input> inputs);
  ~RunningStatement() override;

  /// Waits for the first rows, or for the end. Throws the statement's error.
  Report report(const Interrupted& interrupted);
  /// Null after the last. Throws the statement's error.
  data::BatchPtr next(const Interrupted& interrupted);
  /// Waits for the end, holding in memory the rows that are still wanted.
  void finish(const Interrupted& interrupted);

  /// No more rows are wanted.
  void abandon();
  /// False if it had ended.
  bool cancel();

 private:
  CellFormat cell_format() const override { return CellFormat::kArrow; }
  void begin(const std::vector<ResultColumn>& columns) override;
  void rows(std::vector<Row> /*rows*/) override {}
  bool batch(const data::BatchPtr& rows) override;
  void plan(const std::string& text) override;

  void run(Work work, std::map<std::string, Input> inputs);
  template <typename Condition>
  std::unique_lock<std::mutex> wait(const Interrupted& interrupted, const Condition& is_met);

  Session& session_;
  std::mutex mutex_;
  std::condition_variable changed_;
  Report report_;
  std::deque<data::BatchPtr> batches_;
  std::exception_ptr failure_;
  bool is_done_ = false;
  bool is_abandoned_ = false;
  bool is_cancelled_ = false;
  bool holds_all_ = false;
  std::future<void> running_;
};

}  // namespace bergy::sql
