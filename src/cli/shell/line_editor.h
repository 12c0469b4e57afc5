// Gives the SQL shell its line editing, history and completion.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bergy::cli {

/// Reads entries from the terminal. One of several lines is edited, and remembered, as a whole.
class LineEditor {
 public:
  struct Options {
    /// Whether Enter ends the entry, rather than starting a new line.
    std::function<bool(std::string_view text)> is_complete;
    /// What may replace `word`, with which `text` ends.
    std::function<std::vector<std::string>(std::string_view text, std::string_view word)> complete;
    /// Empty to keep no history between runs.
    std::string history_path;
  };

  explicit LineEditor(Options options);
  ~LineEditor();

  /// Nothing at the end of input. An entry that a signal interrupts is dropped, and comes back empty.
  std::optional<std::string> read(const std::string& prompt);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace bergy::cli
