// Messages between the coordinator and a worker, which is this program run again on the end of a socket.
#pragma once

#include <bergy/error.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <string>
#include <string_view>

class Channel {
 public:
  /// The worker's end.
  Channel() = default;

  /// Starts a worker.
  explicit Channel(std::string folder) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      throw bergy::IoError("cannot make a socket");
    socket_ = ends[0];
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    std::string program = "/proc/self/exe";
    std::string role = "--worker";
    std::array<char*, 4> arguments{program.data(), folder.data(), role.data(), nullptr};
    const int failure = posix_spawn(&worker_, program.c_str(), &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (failure != 0) throw bergy::IoError("cannot start a worker");
  }
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel() {
    close(socket_);
    if (worker_ != 0) waitpid(worker_, nullptr, 0);
  }

  void send(std::string_view message) const {
    const size_t size = message.size();
    const std::string bytes = std::string(reinterpret_cast<const char*>(&size), sizeof size).append(message);
    if (::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL) != std::ssize(bytes)) throw_lost();
  }

  std::string receive() const {
    size_t size = 0;
    if (recv(socket_, &size, sizeof size, MSG_WAITALL) != sizeof size) throw_lost();
    std::string message(size, '\0');
    if (size > 0 && recv(socket_, message.data(), size, MSG_WAITALL) != std::ssize(message)) throw_lost();
    return message;
  }

 private:
  [[noreturn]] static void throw_lost() { throw bergy::IoError("the other process has gone"); }

  int socket_ = STDIN_FILENO;
  pid_t worker_ = 0;
};
