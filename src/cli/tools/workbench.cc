#include "cli/tools/workbench.h"

#include <unistd.h>

#include "base/text.h"
#include "bergy/engine/registry.h"
#include "cli/output/console.h"
#include "cli/output/display.h"

namespace bergy::cli {

Workbench::Workbench(const ToolFlags& flags)
    : flags_(flags),
      workspace_(open_catalog(catalog_options(flags.catalog)),
                 other_catalogs(flags.catalog, flags.attachments)) {}

Identifier Workbench::table_named(const std::string& text) const {
  parse_table_name(text);  // For its error.
  return workspace_.table_named(Namespace(text).levels);
}

Namespace Workbench::namespace_named(const std::string& text) {
  const Namespace name = workspace_.namespace_named(Namespace(text).levels);
  const CatalogSet& catalogs = workspace_.catalogs();
  return name.levels.size() == 1 && catalogs.named(name.levels.front()) == catalogs.current_name()
             ? Namespace()
             : name;
}

Resources Workbench::resources() {
  return {.cancelled = is_interrupted,
          .progress = [this](const std::string& stage, int64_t done, int64_t total) {
            bar_.update(stage, done, total);
          }};
}

std::vector<Identifier> Workbench::tables_in(const std::string& text) const {
  const Namespace parent = text.empty() ? Namespace() : workspace_.namespace_named(Namespace(text).levels);
  // A bare name could also be that of a table in `default`, unless that holds nothing for us.
  const bool may_be_table = parent.levels.size() != 1 || records_default_namespace(catalog_);
  if (!text.empty() &&
      ((may_be_table && catalog_.table_exists(table_named(text))) || !catalog_.namespace_exists(parent)))
    return {table_named(text)};
  std::vector<Namespace> namespaces = workspace_.namespaces_below(parent);
  if (text.empty() && !records_default_namespace(catalog_)) std::erase(namespaces, default_namespace());
  if (!text.empty()) namespaces.insert(namespaces.begin(), parent);
  std::vector<Identifier> tables;
  for (const Namespace& name : namespaces)
    std::ranges::copy(catalog_.list_tables(name), std::back_inserter(tables));
  return tables;
}

bool Workbench::confirm(std::string_view question) const {
  if (flags_.yes) return true;
  if (isatty(STDIN_FILENO) == 0) {
    print_note("Nothing was changed. To go ahead, give --yes.");
    return false;
  }
  print_note(std::string(question) + " [y/N]");
  std::string answer;
  for (auto byte = read_typed_byte(); byte && *byte != '\n'; byte = read_typed_byte()) answer += *byte;
  answer = to_lower(trim(answer));
  return !is_interrupted() && (answer == "y" || answer == "yes");
}

void print_line(std::string_view line) {
  show_status("");
  print_result(printable(line) + '\n');
}

void attempt_on_table(const Identifier& name, int& status, const std::function<void()>& work) {
  try {
    work();
  } catch (const CancelledError&) {
    throw;
  } catch (const Error& error) {
    const int failure = report_error(error, "", name.to_string());
    if (status != kExitFailure) status = failure;
  }
}

}  // namespace bergy::cli
