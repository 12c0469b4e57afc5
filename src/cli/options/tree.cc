// Declares `bergy tree`, with its flags, help and examples.
#include "cli/options/commands.h"
#include "cli/options/common.h"

namespace bergy::cli {
namespace {

constexpr const char* kTreeExamples = R"(Examples:
  bergy tree orders
  bergy tree sales.orders --snapshot audit --stats)";

}  // namespace

void add_tree(CLI::App& program, TreeFlags& flags) {
  CLI::App& app =
      add_command(program, "tree", "Show a table's files, from the catalog down to the data", kTreeExamples);
  app.add_option("TABLE", flags.table, "Such as orders or sales.orders")->required()->option_text(" ");
  add_text(app, "--snapshot", flags.options.snapshot, "ID|REF",
           "Open this snapshot, branch or tag (the current one)");
  app.add_flag("--stats", flags.options.stats, "Show each file's column statistics");
  app.add_flag("--all", flags.options.all, "List everything, not just ten of a kind");
  add_catalog_flags(app, flags.catalog);
}

}  // namespace bergy::cli
