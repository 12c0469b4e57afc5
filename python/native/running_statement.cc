#include "native/running_statement.h"

#include <arrow/record_batch.h>

#include "base/runtime/parallel.h"
#include "bergy/arrow/values.h"
#include "bergy/error.h"

namespace bergy::python {
namespace {

constexpr size_t kBatchesAhead = 2;

}  // namespace

RunningStatement::RunningStatement(sql::Session& session, std::string text,
                                   std::map<std::string, sql::Input> inputs)
    : session_(session),
      running_(run_on_thread([this, text = std::move(text), inputs = std::move(inputs)]() mutable {
        run(text, std::move(inputs));
      })) {}

RunningStatement::~RunningStatement() { running_.wait(); }

void RunningStatement::run(const std::string& text, std::map<std::string, sql::Input> inputs) {
  std::string message;
  std::exception_ptr failure;
  try {
    for (auto& [name, input] : inputs) session_.set_input(name, std::move(input));
    message = session_.execute({.text = text}, *this);
  } catch (...) {
    failure = std::current_exception();
  }
  for (const auto& [name, input] : inputs) session_.set_input(name, std::nullopt);
  const std::scoped_lock lock(mutex_);
  report_.message = std::move(message);
  report_.rows_changed = session_.rows_changed();
  failure_ = failure;
  is_done_ = true;
  changed_.notify_all();
}

void RunningStatement::begin(const std::vector<sql::ResultColumn>& columns) {
  const std::scoped_lock lock(mutex_);
  report_.columns = columns;
}

bool RunningStatement::batch(const data::BatchPtr& rows) {
  std::unique_lock lock(mutex_);
  changed_.wait(
      lock, [&] { return batches_.size() < kBatchesAhead || holds_all_ || is_abandoned_ || is_cancelled_; });
  if (is_cancelled_) throw CancelledError("the statement was cancelled");
  if (is_abandoned_) return false;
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
std::unique_lock<std::mutex> RunningStatement::wait(const Interrupts& interrupts, const Condition& is_met) {
  std::unique_lock lock(mutex_);
  while (!changed_.wait_for(lock, kCancelCheckInterval, [&] { return is_done_ || is_met(); })) {
    is_cancelled_ = is_cancelled_ || interrupts();
    if (!is_cancelled_) continue;
    session_.cancel();  // Again each time, since a statement that is just starting forgets it.
    changed_.notify_all();
  }
  return lock;
}

RunningStatement::Report RunningStatement::report(const Interrupts& interrupts) {
  const auto lock = wait(interrupts, [&] { return report_.schema != nullptr; });
  if (failure_) std::rethrow_exception(failure_);
  return report_;
}

data::BatchPtr RunningStatement::next(const Interrupts& interrupts) {
  const auto lock = wait(interrupts, [&] { return !batches_.empty(); });
  if (failure_) std::rethrow_exception(failure_);
  if (batches_.empty()) return nullptr;
  data::BatchPtr rows = std::move(batches_.front());
  batches_.pop_front();
  changed_.notify_all();
  return rows;
}

void RunningStatement::finish(const Interrupts& interrupts) {
  {
    const std::scoped_lock lock(mutex_);
    holds_all_ = true;
    changed_.notify_all();
  }
  wait(interrupts, [] { return false; });
}

void RunningStatement::abandon() {
  const std::scoped_lock lock(mutex_);
  is_abandoned_ = true;
  batches_.clear();
  changed_.notify_all();
}

void RunningStatement::cancel() {
  const std::scoped_lock lock(mutex_);
  is_cancelled_ = true;
  if (!is_done_) session_.cancel();
  changed_.notify_all();
}

}  // namespace bergy::python
