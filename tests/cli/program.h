#pragma once

#include <fcntl.h>
#include <gmock/gmock.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "support/temp_dir.h"

namespace bergy::test {

using Arguments = std::vector<std::string>;

/// Added to a signal's number for the status of a process that it ended, as shells do.
inline constexpr int kKilledBy = 128;

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

/// A run of the real program. It is killed if it is not waited for.
class Process {
 public:
  /// With a `terminal`, that device is all three streams.
  Process(const std::string& folder, Arguments arguments, std::string_view input = "",
          const std::string& terminal = "") {
    write_file(streams_ / "in", input);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
    int descriptor = 0;
    for (const char* name : {"in", "out", "err"}) {
      const std::string path = terminal.empty() ? streams_ / name : terminal;
      posix_spawn_file_actions_addopen(&actions, descriptor++, path.c_str(), O_RDWR | O_CREAT, S_IRWXU);
    }
    // A test runner in the background has Ctrl-C ignored, which would be inherited.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);

    arguments.insert(arguments.begin(),
                     std::filesystem::read_symlink("/proc/self/exe").replace_filename("bergy"));
    Arguments environment{"HOME=" + folder, "TERM=xterm", "TZ=Asia/Kolkata", "TMPDIR=" + streams_.path()};
    if (const char* pool = std::getenv("ARROW_DEFAULT_MEMORY_POOL"))
      environment.push_back(std::string("ARROW_DEFAULT_MEMORY_POOL=") + pool);
    const int error = posix_spawn(&id_, arguments[0].c_str(), &actions, &attributes,
                                  pointers(arguments).data(), pointers(environment).data());
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (error != 0) throw std::runtime_error("cannot start " + arguments[0]);
  }
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  ~Process() {
    if (id_ == 0) return;
    signal(SIGKILL);
    waitpid(id_, nullptr, 0);
  }

  void signal(int number) const { kill(id_, number); }
  /// What it has written so far.
  std::string out() const { return stream("out"); }
  std::string err() const { return stream("err"); }

  Outcome wait() {
    int status = 0;
    waitpid(std::exchange(id_, 0), &status, 0);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : kKilledBy + WTERMSIG(status), out(), err()};
  }

 private:
  static std::vector<char*> pointers(Arguments& texts) {
    std::vector<char*> list;
    for (std::string& text : texts) list.push_back(text.data());
    list.push_back(nullptr);
    return list;
  }

  std::string stream(std::string_view name) const {
    return std::filesystem::exists(streams_ / name) ? read_file(streams_ / name) : "";
  }

  TempDir streams_;
  pid_t id_ = 0;
};

/// Runs the program in a new folder.
class ProgramTest : public testing::Test {
 protected:
  /// Puts the fixture's catalog flags after the command's name.
  Arguments with_catalog(Arguments arguments) const {
    if (!arguments.empty())
      arguments.insert(arguments.begin() + 1, catalog_flags.begin(), catalog_flags.end());
    return arguments;
  }

  Outcome bergy(Arguments arguments, std::string_view input = "") const {
    return Process(folder.path(), with_catalog(std::move(arguments)), input).wait();
  }

  /// Throws unless the program succeeds.
  Outcome succeed(Arguments arguments, std::string_view input = "") const {
    Outcome outcome = bergy(std::move(arguments), input);
    if (outcome.status != 0)
      throw std::runtime_error("status " + std::to_string(outcome.status) + ": " + outcome.err);
    return outcome;
  }

  /// The script's output as CSV, without its first header.
  std::string sql(const std::string& script) const {
    const std::string out = succeed({"sql", "--format", "csv", "-c", script}).out;
    return out.substr(out.find('\n') + 1);
  }

  void write(std::string_view name, std::string_view text) const { write_file(folder / name, text); }

  /// Every file and folder.
  std::vector<std::string> everything() const {
    std::vector<std::string> names;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder.path())) {
      names.push_back(entry.path().lexically_relative(folder.path()));
    }
    std::ranges::sort(names);
    return names;
  }

  /// Expects one error that has `text` in it, no output, and no file more or less than before.
  void expect_refusal(Arguments arguments, const std::string& text, int status = 1) const {
    SCOPED_TRACE(testing::PrintToString(arguments));
    const std::vector<std::string> before = everything();
    const Outcome outcome = bergy(std::move(arguments));
    EXPECT_EQ(outcome.status, status);
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, testing::StartsWith("error: "));
    EXPECT_THAT(outcome.err, testing::HasSubstr(text));
    EXPECT_THAT(outcome.err, testing::Not(testing::HasSubstr("\nerror: ")));
    EXPECT_EQ(everything(), before);
  }

  TempDir folder;
  Arguments catalog_flags;
};

/// The same, once on each catalog. The parameter is `sqlite` or `dir`.
class EachCatalogTest : public ProgramTest, public testing::WithParamInterface<std::string> {
 protected:
  EachCatalogTest() {
    if (GetParam() == "dir") catalog_flags = {"--catalog", "dir:lake"};
  }
};

#define INSTANTIATE_FOR_EACH_CATALOG(Suite)                                   \
  INSTANTIATE_TEST_SUITE_P(Catalogs, Suite, testing::Values("sqlite", "dir"), \
                           [](const auto& instance) { return instance.param; })

}  // namespace bergy::test
