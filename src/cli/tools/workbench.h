// Finds the tables that a tool is to work on, makes their jobs, and asks the user to confirm.
#pragma once

#include "cli/interrupt.h"
#include "cli/output/progress_bar.h"
#include "cli/tools/tools.h"
#include "maintain/job.h"
#include "sql/session/workspace.h"

namespace bergy::cli {

/// What a tool works with: the catalogs, a progress bar, and Ctrl-C.
class Workbench {
 public:
  explicit Workbench(const ToolFlags& flags);

  const std::shared_ptr<table::Catalog>& catalog() const { return catalog_; }
  /// The name may start with another catalog's, and differ in letter case.
  Identifier table_named(const std::string& text) const;
  maintain::Job job_for(Identifier name);
  /// The table of that name, or those at any depth of the namespace; with no name, all.
  std::vector<Identifier> tables_in(const std::string& text) const;
  std::vector<Namespace> namespaces_below(const Namespace& parent) const {
    return workspace_.namespaces_below(parent);
  }

  /// True with --yes. Without a terminal to ask on, it says so, and is false.
  bool confirm(std::string_view question) const;

 private:
  const ToolFlags& flags_;
  sql::Workspace workspace_;
  std::shared_ptr<table::Catalog> catalog_;
  ProgressBar bar_;
  InterruptScope interrupts_;
};

/// A line on stdout, with nothing in it that a terminal would obey.
void print_line(std::string_view line);

}  // namespace bergy::cli
