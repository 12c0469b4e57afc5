// Where a result is printed: on stdout, in a file, or through a pager.
#pragma once

#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

namespace bergy::cli {

class Destination {
 public:
  virtual ~Destination() = default;
  /// Throws IoError if it cannot.
  virtual void write(std::string_view text) = 0;
  /// Whether its reader has seen enough. What is written from then on is dropped.
  virtual bool has_enough() const { return false; }
};

class StandardOutput final : public Destination {
 public:
  void write(std::string_view text) override;
};

class FileOutput final : public Destination {
 public:
  /// Creates the file, or empties it. Throws IoError.
  explicit FileOutput(const std::string& path);
  void write(std::string_view text) override;

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

/// Starts the command, in the user's shell, when there first is something to show.
class Pager final : public Destination {
 public:
  explicit Pager(std::string command) : command_(std::move(command)) {}
  Pager(const Pager&) = delete;
  Pager& operator=(const Pager&) = delete;
  ~Pager() override { wait(); }

  void write(std::string_view text) override;
  bool has_enough() const override { return has_left_; }
  /// Waits until the user has left it. Throws IoError if the command could not be run.
  void finish();

  /// Whether a pager has the terminal, so that nothing else should draw on it.
  static bool is_showing();

 private:
  /// Gives the status of the command; 0 if it never started.
  int wait();

  std::string command_;
  std::FILE* pipe_ = nullptr;
  bool has_left_ = false;
};

/// `$PAGER`, or else `less` with the options that suit wide tables.
std::string usual_pager();

}  // namespace bergy::cli
