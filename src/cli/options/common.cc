#include "cli/options/common.h"

#include <sys/prctl.h>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/runtime.h"

namespace bergy::cli {

CLI::Option* add_repeated(CLI::App& app, const char* name, std::vector<std::string>& values,
                          const char* value_name, const char* help) {
  return app.add_option(name, values, help)->allow_extra_args(false)->option_text(value_name);
}

CLI::Option* add_text(CLI::App& app, const char* name, std::string& value, const char* value_name,
                      const char* help) {
  return app.add_option(name, value, help)->option_text(value_name)->check([](const std::string& text) {
    return text.empty() ? "its value is empty" : "";
  });
}

CLI::Validator whole_number(int64_t least, int64_t most) {
  const auto rewrite = [=](std::string& text) -> std::string {
    const std::optional<int64_t> number = parse_integer(text);
    if (!number || *number < least || *number > most) {
      return most == INT64_MAX ? formatted("takes a whole number of {} or more, not '{}'", least, text)
                               : formatted("takes a whole number from {} to {}, not '{}'", least, most, text);
    }
    text = std::to_string(*number);
    return "";
  };
  return {rewrite, ""};
}

CLI::App& add_command(CLI::App& program, const char* name, const char* help, const char* examples) {
  return *program.add_subcommand(name, help)->footer(examples)->group("Commands");
}

void add_limit_flags(CLI::App& app) {
  const Runtime runtime = Runtime::process();
  const auto set_threads = [=](int threads) { runtime.set_limits({threads, runtime.limits().memory_limit}); };
  const auto set_memory = [=](const std::string& size) {
    runtime.set_limits({runtime.limits().threads, parse_memory_limit(size)});
    // Huge pages that are half used cost each thread about 20 MB, which a low limit has no room for.
    if (runtime.memory_limit() < 1'000'000'000) prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
  };
  app.add_option_function<int>("--threads", set_threads, "Threads that compute (one a core)")
      ->option_text("N")
      ->transform(whole_number(1, 4096))
      ->group("Limits");
  app.add_option_function<std::string>("--memory-limit", set_memory,
                                       "Spill to disk beyond this, such as 4GB (80% of memory)")
      ->option_text("SIZE")
      ->group("Limits");
}

void add_catalog_flags(CLI::App& app, CatalogFlags& flags) {
  app.option_defaults()->group("Catalog");
  add_text(app, "--warehouse", flags.warehouse, "DIR",
           "Folder of the tables and of catalog.db (./warehouse)");
  add_repeated(
      app, "--catalog", flags.catalog, "NAME|URI",
      "A configured name, sqlite:FILE, dir:FOLDER, postgresql://..., https://..., thrift://... or glue:");
  add_repeated(app, "--conf", flags.properties, "KEY=VALUE",
               "A catalog or storage property, such as s3.endpoint");
}

}  // namespace bergy::cli
