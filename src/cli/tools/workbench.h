// Finds the tables that a tool is to work on, shows its progress, and asks the user to confirm.
#pragma once

#include "bergy/maintenance.h"
#include "cli/interrupt.h"
#include "cli/output/progress_bar.h"
#include "cli/tools/tools.h"
#include "sql/session/workspace.h"

namespace bergy::cli {

/// What a tool works with: the catalogs, a progress bar, and Ctrl-C.
class Workbench {
 public:
  explicit Workbench(const ToolFlags& flags);

  const Catalog& catalog() const { return catalog_; }
  Resources resources();
  /// The name may start with another catalog's, and differ in letter case.
  Identifier table_named(const std::string& text) const;
  /// Of a catalog's name, its root.
  Namespace namespace_named(const std::string& text);
  /// The table of that name, or those at any depth of the namespace; with no name, all.
  std::vector<Identifier> tables_in(const std::string& text) const;

  /// True with --yes. Without a terminal to ask on, it says so, and is false.
  bool confirm(std::string_view question) const;

 private:
  const ToolFlags& flags_;
  sql::Workspace workspace_;
  Catalog catalog_ = workspace_.catalog();
  ProgressBar bar_;
  InterruptScope interrupts_;
};

/// A line on stdout, with nothing in it that a terminal would obey.
void print_line(std::string_view line);

/// One table's trouble must not stop the work on the others. So an error of `work` is printed, and only sets
/// the exit status, unless that says a failure already.
void attempt_on_table(const Identifier& name, int& status, const std::function<void()>& work);

}  // namespace bergy::cli
