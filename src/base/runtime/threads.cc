#include "base/runtime/threads.h"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <list>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "bergy/error.h"

namespace bergy {

/// Keeps the threads that have nothing to do, and the queue for turns. All but `get` need `mutex`.
class ThreadPool {
 public:
  struct Job {
    RuntimeState* runtime;
    std::function<void()> run;
    /// Called with the mutex, once the thread is free for another job.
    std::function<void()> then;
  };

  /// Never destroyed, since idle threads outlast `main`.
  static ThreadPool& get() {
    static ThreadPool* pool = [] {
      // A forked child has none of its parent's threads, nor their work.
      pthread_atfork(nullptr, nullptr, [] {
        pool = new ThreadPool;
        for (RuntimeState* level = RuntimeState::current(); level != nullptr; level = level->parent.get())
          level->busy_helpers = level->memory_claimed = 0;
      });
      return new ThreadPool;
    }();
    return *pool;
  }

  /// Throws if the system has no thread to give.
  void start(Job job) {
    if (idle_.empty()) return std::thread(&ThreadPool::work, this, std::move(job)).detach();
    // The one that worked last, so that the others end and their allocators' caches with them.
    idle_.back()->job = std::move(job);
    idle_.back()->has_job.notify_one();
    idle_.pop_back();
  }

  void enqueue(Helpers& helpers, size_t count) {
    if (helpers.queued_ == 0 && count > 0) queue_.push_back(&helpers);
    helpers.queued_ = std::max(helpers.queued_, count);
  }

  /// Returns how many were queued.
  size_t withdraw(Helpers& helpers) {
    if (helpers.queued_ > 0) queue_.remove(&helpers);
    return std::exchange(helpers.queued_, 0);
  }

  /// Gives out the turns that are free, in the order of the queue.
  void hand_out_turns() {
    for (auto next = queue_.begin(); next != queue_.end();) {
      Helpers& helpers = **next;
      while (helpers.queued_ > 0 && has_turn_for(helpers) && try_to_start(helpers)) {
        --helpers.queued_;
        count_running(helpers, 1);
      }
      next = helpers.queued_ == 0 ? queue_.erase(next) : std::next(next);
    }
  }

  std::mutex mutex;
  /// By Lane.
  std::array<int64_t, 3> running{};

 private:
  static constexpr std::array<int64_t, 3> kMostWaiting = {0, 128, 256};  // By Lane.
  static constexpr std::chrono::seconds kLongestIdle{5};

  struct Worker {
    std::optional<Job> job;
    std::condition_variable has_job;
  };

  void work(Job first) {
    Worker self{std::move(first)};
    while (self.job) {
      Job job = *std::exchange(self.job, std::nullopt);
      RuntimeState::current() = job.runtime;
      std::exchange(job.run, nullptr)();
      std::unique_lock lock(mutex);
      idle_.push_back(&self);
      if (job.then) job.then();
      if (!self.has_job.wait_for(lock, kLongestIdle, [&] { return self.job.has_value(); }))
        std::erase(idle_, &self);
    }
  }

  bool has_turn_for(const Helpers& helpers) const {
    const auto lane = static_cast<size_t>(helpers.lane_);
    if (helpers.lane_ != Lane::kComputing) return running[lane] < kMostWaiting[lane];
    for (RuntimeState* level = helpers.runtime_.get(); level != nullptr; level = level->parent.get()) {
      if (level->busy_helpers + 1 >= level->runtime().threads()) return false;
    }
    return true;
  }

  void count_running(Helpers& helpers, int change) {
    helpers.running_ += change;
    running[static_cast<size_t>(helpers.lane_)] += change;
    if (helpers.lane_ == Lane::kComputing) helpers.runtime_->add(&RuntimeState::busy_helpers, change);
    helpers.changed_.notify_one();
  }

  bool try_to_start(Helpers& helpers) {
    if (!helpers.step_) return true;  // A thread in `give_way` wants the turn for itself.
    try {
      const auto goes_on = std::make_shared<bool>();
      start({helpers.runtime_.get(), [&helpers, goes_on] { *goes_on = helpers.step_(); },
             [this, &helpers, goes_on] {
               if (*goes_on && !helpers.is_ending_) enqueue(helpers, withdraw(helpers) + 1);
               count_running(helpers, -1);
               hand_out_turns();
             }});
      return true;
    } catch (const std::exception&) {
      return false;  // Fewer threads do the same work.
    }
  }

  std::vector<Worker*> idle_;
  std::list<Helpers*> queue_;
};

void Helpers::ask(size_t count) {
  ThreadPool& pool = ThreadPool::get();
  const std::scoped_lock lock(pool.mutex);
  if (!is_ending_) pool.enqueue(*this, count);
  pool.hand_out_turns();
  // Nobody else would make the request.
  if (lane_ == Lane::kRequests && pool.running[static_cast<size_t>(lane_)] == 0)
    throw IoError("cannot start a thread: the process has reached a limit of the system's");
}

Helpers::~Helpers() {
  ThreadPool& pool = ThreadPool::get();
  std::optional<Turn> lent;
  std::unique_lock lock(pool.mutex);
  is_ending_ = true;
  pool.withdraw(*this);
  if (running_ > 0 && lane_ == Lane::kComputing) {
    lock.unlock();
    lent.emplace(Turn::kLent);
    lock.lock();
  }
  changed_.wait(lock, [&] { return running_ == 0; });
}

Turn::Turn(Use use) : use_(use) {
  const std::scoped_lock lock(ThreadPool::get().mutex);
  runtime_->add(&RuntimeState::busy_helpers, use_);
  ThreadPool::get().hand_out_turns();
}

Turn::~Turn() {
  const std::scoped_lock lock(ThreadPool::get().mutex);
  runtime_->add(&RuntimeState::busy_helpers, -use_);
  ThreadPool::get().hand_out_turns();
}

void give_way() {
  // Those that have the turns may be waiting for something that this thread holds.
  constexpr std::chrono::milliseconds kLongestWait{100};
  ThreadPool& pool = ThreadPool::get();
  Helpers place(Lane::kComputing, nullptr);
  std::unique_lock lock(pool.mutex);
  place.runtime_->add(&RuntimeState::busy_helpers, -1);
  pool.enqueue(place, 1);
  pool.hand_out_turns();
  if (!place.changed_.wait_for(lock, kLongestWait, [&] { return place.running_ > 0; }))
    place.runtime_->add(&RuntimeState::busy_helpers, 1);
  pool.withdraw(place);
  place.running_ = 0;
}

std::future<void> run_on_thread(std::function<void()> call) {
  const auto task = std::make_shared<std::packaged_task<void()>>(
      [call = std::move(call)]() mutable { std::exchange(call, nullptr)(); });
  std::future<void> outcome = task->get_future();
  const auto runtime = RuntimeState::current()->shared_from_this();
  const std::scoped_lock lock(ThreadPool::get().mutex);
  ThreadPool::get().start({runtime.get(), [task, runtime] { (*task)(); }});
  return outcome;
}

}  // namespace bergy
