#include "cli/sync/command.h"

#include "cli/interrupt.h"
#include "cli/output/console.h"

namespace bergy::cli {

void run_sync(const SyncFlags& flags) {
  SyncOptions options = flags.options;
  options.tables = split_list(options.tables);
  options.stop = is_interrupted;
  options.on_note = [](const std::string& line) { print_note(line); };
  Catalog catalog = open_catalog(catalog_options(flags.load.catalog));
  const InterruptScope interrupts;
  sync(catalog, flags.source, flags.target, options);
}

}  // namespace bergy::cli
