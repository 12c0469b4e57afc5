// The server's side of a worker: starts it when there is room, takes its answer, and ends it.
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <semaphore>

#include "base/files/posix.h"
#include "base/formatted.h"
#include "base/runtime/cancellation.h"
#include "base/text.h"
#include "server/explorer/worker.h"

namespace bergy::server {
namespace {

using Clock = std::chrono::steady_clock;

HttpError unavailable(const std::string& message) { return {503, "ServiceUnavailableException", message}; }

/// One of the process's `kMostWorkers`.
class WorkerPlace {
 public:
  WorkerPlace() {
    const Clock::time_point end = Clock::now() + kLongestWaitForWorker;
    while (!free_.try_acquire_for(kCancelCheckInterval)) {
      throw_if_cancelled();
      if (Clock::now() > end)
        throw unavailable("the explorer is busy with other filters and rows; try again");
    }
  }
  WorkerPlace(const WorkerPlace&) = delete;
  WorkerPlace& operator=(const WorkerPlace&) = delete;
  ~WorkerPlace() { free_.release(); }

 private:
  static inline std::counting_semaphore<> free_{kMostWorkers};
};

/// Ends the process, if that has not ended by itself.
class WorkerProcess {
 public:
  WorkerProcess(std::vector<std::string> command, int input, int output) {
    std::vector<char*> arguments;
    for (std::string& argument : command) arguments.push_back(argument.data());
    arguments.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    // It would otherwise keep other clients' connections open.
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    const int failure = posix_spawn(&id_, arguments[0], &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failure != 0) posix::fail("start", command[0], failure);
  }
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess() {
    if (id_ != 0 && kill(id_, SIGKILL) == 0) has_succeeded();
  }

  /// Waits for its end.
  bool has_succeeded() {
    int status = 0;
    while (waitpid(id_, &status, 0) < 0 && errno == EINTR) continue;
    id_ = 0;
    return status == 0;
  }

 private:
  pid_t id_ = 0;
};

/// In memory, since the job holds the catalog's credentials.
posix::Descriptor file_with(const WorkerJob& job) {
  const std::string name = "a worker's job";
  posix::Descriptor file(memfd_create("job", MFD_CLOEXEC));
  if (!file.is_open()) posix::fail("create", name);
  posix::write_fully(file, encode_job(job), name);
  lseek(file.get(), 0, SEEK_SET);
  return file;
}

std::string read_reply(const posix::Descriptor& pipe) {
  const Clock::time_point end = Clock::now() + kLongestWorkerLife;
  std::string reply;
  std::array<char, 1 << 16> buffer{};
  while (await_readable(pipe.get(), std::chrono::ceil<std::chrono::milliseconds>(end - Clock::now()))) {
    const ssize_t size = read(pipe.get(), buffer.data(), buffer.size());
    if (size == 0) return reply;
    if (size < 0 && errno != EINTR) posix::fail("read", "a worker's answer");
    reply.append(buffer.data(), std::max<ssize_t>(size, 0));
  }
  throw unavailable(
      formatted("the explorer gave up after {} s; the table's storage may be slow, or the "
                "filter may read too many files",
                kLongestWorkerLife.count()));
}

}  // namespace

Response ask_worker(const std::vector<std::string>& command, const WorkerJob& job) {
  if (command.empty()) throw UnsupportedError("this server has no SQL, which filters and rows need");
  const WorkerPlace place;
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) posix::fail("create", "a pipe");
  const posix::Descriptor replies(ends[0]);
  std::optional<posix::Descriptor> output(ends[1]);
  WorkerProcess worker(command, file_with(job).get(), output->get());
  output.reset();

  constexpr size_t kStatusDigits = 3;
  std::string reply = read_reply(replies);
  const std::optional<int64_t> status = parse_integer(reply.substr(0, kStatusDigits));
  if (!worker.has_succeeded() || !status)
    throw Error("the process that ran this query ended without an answer; the catalog is not affected");
  return {static_cast<int>(*status), std::move(reply.erase(0, kStatusDigits))};
}

}  // namespace bergy::server
