// A Runtime's limits, shares, claims on memory and warnings.
#include <algorithm>
#include <cstdio>
#include <mutex>
#include <utility>

#include "base/redaction.h"
#include "base/runtime/cancellation.h"
#include "base/runtime/machine.h"
#include "base/runtime/runtime_state.h"
#include "base/runtime/warnings.h"
#include "bergy/error.h"

namespace bergy {
namespace {

/// What a thread's readers and batches take, roughly.
constexpr int64_t kBytesForEachThread = 64 << 20;
/// No claim is cut below this, so that all work can go on.
constexpr int64_t kSmallestClaim = 32 << 20;
/// Keeps the sum of the claims from overflowing.
constexpr int64_t kLargestClaim = int64_t{1} << 50;

/// Recursive, so that a handler may call bergy.
std::recursive_mutex warning_mutex;

RuntimeState& process_state() {
  // Never destroyed: work may still run while the process exits.
  static const auto* const state = new std::shared_ptr(std::make_shared<RuntimeState>());
  return **state;
}

const RuntimeLimits& machine() {
  static const RuntimeLimits limits = machine_limits();
  return limits;
}

}  // namespace

RuntimeState*& RuntimeState::current() {
  thread_local RuntimeState* state = &process_state();
  return state;
}

void RuntimeState::add(std::atomic<int64_t> RuntimeState::* count, int64_t amount) {
  for (RuntimeState* level = this; level != nullptr; level = level->parent.get()) level->*count += amount;
}

Runtime Runtime::process() { return process_state().runtime(); }
Runtime Runtime::current() { return RuntimeState::current()->runtime(); }

Runtime Runtime::share(ShareOptions options) const {
  const auto part = std::make_shared<RuntimeState>();
  part->parent = state_;
  part->on_warning = std::move(options.on_warning);
  part->cancelled = options.cancelled ? options.cancelled : state_->cancelled;
  if (options.cancelled && state_->cancelled)
    part->cancelled = [own = options.cancelled, outer = state_->cancelled] { return own() || outer(); };
  part->runtime().set_limits(options.limits);
  return Runtime(part);
}

void Runtime::set_limits(RuntimeLimits limits) const {
  if (limits.threads < 0 || limits.memory_limit < 0)
    throw InvalidInputError("memory_limit and threads cannot be negative");
  state_->threads = limits.threads;
  state_->memory_limit = limits.memory_limit;
}

RuntimeLimits Runtime::limits() const {
  RuntimeLimits set;
  for (const RuntimeState* level = state_.get(); level != nullptr; level = level->parent.get()) {
    if (set.threads == 0) set.threads = level->threads;
    if (set.memory_limit == 0) set.memory_limit = level->memory_limit;
  }
  return set;
}

int Runtime::threads() const {
  if (const int set = limits().threads; set > 0) return set;
  return static_cast<int>(std::min<int64_t>(machine().threads, 1 + (memory_limit() / kBytesForEachThread)));
}

int64_t Runtime::memory_limit() const {
  const int64_t set = limits().memory_limit;
  return set > 0 ? set : machine().memory_limit / 5 * 4;
}

int64_t Runtime::write_memory() const {
  return std::min(memory_limit() / 5 * 2, limits().memory_limit > 0 ? INT64_MAX : int64_t{1} << 30);
}

RuntimeMetrics Runtime::metrics() const {
  return {std::max<int64_t>(0, state_->busy_helpers), state_->memory_claimed, state_->bytes_spilled,
          state_->retries};
}

Runtime::Scope::Scope(Runtime runtime) : runtime_(std::move(runtime)), previous_(RuntimeState::current()) {
  if (runtime_.state_->cancelled) cancellation_ = std::make_unique<CancelScope>(runtime_.state_->cancelled);
  RuntimeState::current() = runtime_.state_.get();
}

Runtime::Scope::~Scope() { RuntimeState::current() = previous_; }

MemoryClaim::MemoryClaim(int64_t wanted) : wanted_(std::clamp<int64_t>(wanted, 0, kLargestClaim)) {
  runtime_->add(&RuntimeState::memory_claimed, wanted_);
}

MemoryClaim::~MemoryClaim() { runtime_->add(&RuntimeState::memory_claimed, -wanted_); }

int64_t MemoryClaim::bytes() const {
  double part = 1;
  // Whoever gives a write or a share more than the enclosing limit is taken at their word.
  int64_t limit = wanted_;
  for (RuntimeState* level = runtime_.get(); level != nullptr; level = level->parent.get()) {
    limit = std::max(limit, level->runtime().memory_limit());
    part = std::min(part, static_cast<double>(limit) /
                              static_cast<double>(std::max(limit, level->memory_claimed.load())));
  }
  return std::max(static_cast<int64_t>(part * static_cast<double>(wanted_)),
                  std::min(wanted_, kSmallestClaim));
}

int64_t bytes_for_a_batch(int64_t most) {
  return std::min(most, Runtime::current().memory_limit() / 64 / Runtime::current().threads());
}

void set_warning_handler(std::function<void(const std::string& message)> handler) {
  const std::scoped_lock lock(warning_mutex);
  process_state().on_warning = std::move(handler);
}

void warn(const std::string& message) {
  const std::string shown = without_passwords(message);
  const std::scoped_lock lock(warning_mutex);
  for (const RuntimeState* level = RuntimeState::current(); level != nullptr; level = level->parent.get()) {
    if (level->on_warning) return level->on_warning(shown);
  }
  std::fprintf(stderr, "warning: %s\n", shown.c_str());
}

}  // namespace bergy
