// Runs `bergy create-key`.
#include "base/formatted.h"
#include "bergy/encryption.h"
#include "cli/output/console.h"
#include "cli/tools/tools.h"

namespace bergy::cli {

int run_create_key(const ToolFlags& flags) {
  create_key(flags.key_file, flags.key_id);
  print_line(formatted("added the key {} to {}; back the file up, since no table can be read without its key",
                       flags.key_id, flags.key_file));
  return 0;
}

}  // namespace bergy::cli
