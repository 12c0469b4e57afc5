#include "sql/client/running_statement.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "base/runtime/parallel.h"
#include "bergy/arrow/values.h"
#include "bergy/error.h"

namespace bergy::sql {
namespace {

constexpr size_t kBatchesAhead = 2;

}  // namespace

RunningStatement::RunningStatement(Session& session, Work work, std::map<std::string, Input> inputs)
    : session_(session),
      running_(run_on_thread([this, work = std::move(work), inputs = std::move(inputs)]() mutable {
        run(std::move(work), std::move(inputs));
      })) {}

RunningStatement::~RunningStatement() { running_.wait(); }

void RunningStatement::run(Work work, std::map<std::string, Input> inputs) {
  std::string message;
  std::exception_ptr failure;
  try {
    for (auto& [name, input] : inputs) session_.set_input(name, std::move(input));
    message = work(session_, *this);
  } catch (...) {
    failure = std::current_exception();
  }
  for (const auto& [name, input] : inputs) session_.set_input(name, std::nullopt);
  work = nullptr;  // What it holds of the caller's goes before the caller goes on.
  const std::scoped_lock lock(mutex_);
  report_.message = std::move(message);
  report_.rows_changed = session_.rows_changed();
  failure_ = failure;
  is_done_ = true;
  changed_.notify_all();
}

void RunningStatement::begin(const std::vector<ResultColumn>& columns) {
  const std::scoped_lock lock(mutex_);
  report_.columns = columns;
}

bool RunningStatement::batch(const data::BatchPtr& rows) {
  std::unique_lock lock(mutex_);
  changed_.wait(
      lock, [&] { return batches_.size() < kBatchesAhead || holds_all_ || is_abandoned_ || is_cancelled_; });
  if (is_cancelled_) throw CancelledError("the statement was cancelled");
  if (is_abandoned_) return false;
  if (report_.schema && !report_.schema->Equals(*rows->schema()))
    throw InvalidInputError("the runs of the query give columns of different types; cast its parameters");
  report_.schema = rows->schema();
  batches_.push_back(rows);
  changed_.notify_all();
  return true;
}

void RunningStatement::plan(const std::string& text) {
  const std::vector<Value> row = {text};
  begin({{"plan", "VARCHAR"}});
  batch(data::batch_of({{{1, "plan", types::string()}}}, {&row, 1}));
}

template <typename Condition>
std::unique_lock<std::mutex> RunningStatement::wait(const Interrupted& interrupted, const Condition& is_met) {
  std::unique_lock lock(mutex_);
  while (!changed_.wait_for(lock, kCancelCheckInterval, [&] { return is_done_ || is_met(); })) {
    is_cancelled_ = is_cancelled_ || (interrupted && interrupted());
    if (!is_cancelled_) continue;
    session_.cancel();  // Again each time, since a statement that is just starting forgets it.
    changed_.notify_all();
  }
  return lock;
}

RunningStatement::Report RunningStatement::report(const Interrupted& interrupted) {
  const auto lock = wait(interrupted, [&] { return report_.schema != nullptr; });
  if (failure_) std::rethrow_exception(failure_);
  return report_;
}

data::BatchPtr RunningStatement::next(const Interrupted& interrupted) {
  const auto lock = wait(interrupted, [&] { return !batches_.empty(); });
  if (failure_) std::rethrow_exception(failure_);
  if (batches_.empty()) return nullptr;
  data::BatchPtr rows = std::move(batches_.front());
  batches_.pop_front();
  changed_.notify_all();
  return rows;
}

void RunningStatement::finish(const Interrupted& interrupted) {
  {
    const std::scoped_lock lock(mutex_);
    holds_all_ = true;
    changed_.notify_all();
  }
  wait(interrupted, [] { return false; });
}

void RunningStatement::abandon() {
  const std::scoped_lock lock(mutex_);
  is_abandoned_ = true;
  batches_.clear();
  changed_.notify_all();
}

bool RunningStatement::cancel() {
  const std::scoped_lock lock(mutex_);
  is_cancelled_ = true;
  if (!is_done_) session_.cancel();
  changed_.notify_all();
  return !is_done_;
}

}  // namespace bergy::sql
