// Lets Python pull a SQL statement's rows from a queue while the statement runs.
#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <future>
#include <mutex>

#include "bergy/arrow/types.h"
#include "native/interrupts.h"
#include "sql/session/session.h"

namespace bergy::python {

/// Runs a statement on a thread of its own, so that the rows which a session pushes can be pulled.
/// Safe to share between threads. Call nothing here with the GIL, which the statement's inputs may need.
class RunningStatement final : private sql::ResultHandler {
 public:
  struct Report {
    std::vector<sql::ResultColumn> columns;
    /// Null unless the statement has a result.
    std::shared_ptr<arrow::Schema> schema;
    std::string message;
    std::optional<int64_t> rows_changed;
  };

  /// The session must last, and be left alone, until `finish` has returned.
  RunningStatement(sql::Session& session, std::string text, std::map<std::string, sql::Input> inputs);
  ~RunningStatement() override;

  // Waiting cancels the statement once `interrupts` says so.

  /// Waits for the first rows, or for the end. Throws the statement's error.
  Report report(const Interrupts& interrupts);
  /// Null after the last. Throws the statement's error.
  data::BatchPtr next(const Interrupts& interrupts);
  /// Waits for the end, holding in memory the rows that are still wanted.
  void finish(const Interrupts& interrupts);

  /// No more rows are wanted.
  void abandon();
  void cancel();

 private:
  sql::CellFormat cell_format() const override { return sql::CellFormat::kArrow; }
  void begin(const std::vector<sql::ResultColumn>& columns) override;
  void rows(std::vector<sql::Row> /*rows*/) override {}
  bool batch(const data::BatchPtr& rows) override;
  void plan(const std::string& text) override;

  void run(const std::string& text, std::map<std::string, sql::Input> inputs);
  template <typename Condition>
  std::unique_lock<std::mutex> wait(const Interrupts& interrupts, const Condition& is_met);

  sql::Session& session_;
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

}  // namespace bergy::python
