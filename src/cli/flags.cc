#include "cli/flags.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <set>

#include "base/formatted.h"
#include "base/runtime/warnings.h"
#include "base/text.h"
#include "bergy/engine/configuration.h"
#include "bergy/engine/namespaces.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "cli/output/console.h"
#include "sql/dialect/type_names.h"

namespace bergy::cli {

namespace {

/// Elsewhere a `<` may be part of a column's name.
bool ends_with_nested_type(std::string_view text) {
  const std::string lower = to_lower(trim(text));
  return std::ranges::any_of(std::array{"map", "struct", "array", "list"},
                             [&](const char* word) { return lower.ends_with(word); });
}

/// The properties of `--conf`, by the attached catalog that a key names, as in `old:s3.endpoint`; the others
/// are under the empty name.
std::map<std::string, Properties> properties_by_catalog(const CatalogFlags& flags) {
  std::map<std::string, Properties> properties;
  for (const auto& [key, value] : parse_pairs("--conf", flags.properties)) {
    const size_t mark = key.find_first_of(":.");
    if (mark != std::string::npos && mark > 0 && key[mark] == ':') {
      properties[to_lower(key.substr(0, mark))][key.substr(mark + 1)] = value;
    } else {
      properties[""][key] = value;
    }
  }
  return properties;
}

/// Without this a misspelt name would start an empty catalog in the local file, and writes would land there.
void require_in_database(const CatalogOptions& options, const CatalogConfiguration& configuration) {
  std::optional<SqlCatalogDescription> database = describe_sql_catalog(options);
  if (!database) return;
  std::set<std::string>& names = database->catalog_names;
  names.insert("default");
  if (names.contains(options.name)) return;
  for (const auto& [key, configured] : configuration.catalogs) names.insert(configured.name);
  throw UsageError(formatted(
      "no catalog called {0} is configured, or in {1}; there are {2}. To start one in that file, give "
      "--catalog sqlite:{1} --catalog {0}",
      options.name, database->file, join(std::vector(names.begin(), names.end()), ", ")));
}

/// An application's database has tables, but none that bergy could show. A file that is missing is a new
/// catalog, as for the target of a copy.
void warn_unless_catalog(const std::string& name, const CatalogOptions& options) {
  const std::optional<SqlCatalogDescription> database = describe_sql_catalog(options);
  if (!database || !database->catalog_names.empty()) return;
  if (std::error_code error; !database->file.empty() && !std::filesystem::exists(database->file, error))
    return;
  warn(formatted(
      "the database of {} holds no Iceberg tables or namespaces. --attach reads an Iceberg catalog, "
      "and not the database's own tables",
      name));
}

}  // namespace

CatalogOptions catalog_options(const CatalogFlags& flags) {
  CatalogOptions options{.warehouse = flags.warehouse, .properties = properties_by_catalog(flags)[""]};
  bool has_name = false;
  for (const std::string& text : flags.catalog) {
    const bool is_uri = text.find(':') != std::string::npos;
    if (!is_uri && (text.empty() || text.find('/') != std::string::npos || text.ends_with(".db"))) {
      throw UsageError(
          formatted("--catalog takes a name, or a URI such as dir:FOLDER or sqlite:FILE, not '{}'", text));
    }
    if (is_uri ? !options.uri.empty() : std::exchange(has_name, true)) {
      throw UsageError("--catalog may be given twice only as a URI and a name");
    }
    (is_uri ? options.uri : options.name) = text;
  }
  if (says_where_catalog_is(options, has_name)) return options;
  const CatalogConfiguration configuration = CatalogConfiguration::load();
  if (!has_name && !configuration.default_catalog.empty()) options.name = configuration.default_catalog;
  if (has_name ? configuration.has(options.name) : !configuration.default_catalog.empty()) {
    CatalogOptions configured = configuration.options_for(options.name, options.properties);
    options.name = std::move(configured.name);
    options.properties = std::move(configured.properties);
  } else if (has_name) {
    require_in_database(options, configuration);
  }
  return options;
}

int64_t parse_memory_limit(std::string_view text) {
  constexpr int64_t kLeast = 32'000'000;
  const int64_t bytes = parse_size(text).value_or(0);
  if (bytes < kLeast)
    throw UsageError(formatted("--memory-limit takes a size of 32MB or more, such as 4GB, not '{}'", text));
  return bytes;
}

std::pair<std::string, std::string> parse_pair(std::string_view flag, std::string_view text) {
  const size_t equals = text.find('=');
  if (equals == 0 || equals == std::string_view::npos) {
    const bool may_be_secret = flag == "--conf" || flag == "--kafka";
    throw UsageError(
        formatted("{} takes name=value{}", flag, may_be_secret ? "" : formatted(", not '{}'", text)));
  }
  return {std::string(text.substr(0, equals)), std::string(text.substr(equals + 1))};
}

Properties parse_pairs(std::string_view flag, const std::vector<std::string>& texts) {
  Properties pairs;
  for (const std::string& text : texts) {
    const auto [pair, is_new] = pairs.insert(parse_pair(flag, text));
    if (!is_new) throw UsageError(formatted("{} gives {} twice", flag, pair->first));
  }
  return pairs;
}

std::vector<std::string> split_list(const std::vector<std::string>& texts) {
  std::vector<std::string> items;
  for (const std::string& text : texts) {
    items.emplace_back();
    int depth = 0;
    int type_depth = 0;
    char quote = 0;
    for (const char c : text) {
      if (quote != 0) {
        if (c == quote) quote = 0;
      } else if (c == '"' || c == '`') {
        quote = c;
      } else if (c == '(' || c == ')') {
        depth += c == '(' ? 1 : -1;
      } else if (c == '<' && ends_with_nested_type(items.back())) {
        ++type_depth;
      } else if (c == '>' && type_depth > 0) {
        --type_depth;
      } else if (c == ',' && depth == 0 && type_depth == 0) {
        items.emplace_back();
        continue;
      }
      items.back() += c;
    }
  }
  for (std::string& item : items) item = std::string(trim(item));
  return items;
}

Identifier parse_table_name(const std::string& text) {
  try {
    return {text};
  } catch (const InvalidInputError& error) {
    throw UsageError(error.what());
  }
}

CatalogOpeners other_catalogs(const CatalogFlags& flags, const std::vector<std::string>& attachments) {
  std::map<std::string, Properties> properties = properties_by_catalog(flags);
  properties.erase("");
  std::map<std::string, CatalogOptions> all = CatalogConfiguration::load().catalogs;
  std::set<std::string> attached;
  for (const auto& [name, uri] : parse_pairs("--attach", attachments)) {
    if (uri.find(':') == std::string::npos)
      throw UsageError(formatted("--attach takes a URI for {}, such as sqlite:FILE", name));
    if (equals_ignoring_case(name, kDefaultNamespace))
      throw UsageError("--attach cannot take the name default, which is a namespace");
    if (equals_ignoring_case(name, catalog_options(flags).name))
      throw UsageError(formatted("--attach cannot take the name {}, which the first catalog has", name));
    const std::string key = to_lower(name);
    all[key] = {.uri = uri, .properties = properties[key]};
    attached.insert(key);
    properties.erase(key);
  }
  if (!properties.empty()) {
    throw UsageError(
        formatted("--conf names the catalog {}, which no --attach adds", properties.begin()->first));
  }
  CatalogOpeners openers;
  for (const auto& [name, options] : all) {
    openers[name] = [name, options, is_attached = attached.contains(name)] {
      if (is_attached) warn_unless_catalog(name, options);
      return open_catalog(options);
    };
  }
  return openers;
}

Type parse_type_flag(std::string_view text) {
  const std::string name = to_lower(trim(text));
  if (name == "bigint") return types::int64();
  if (name == "integer") return types::int32();
  if (name == "varchar" || name == "text") return types::string();
  try {
    if (name.find('<') == std::string::npos) return parse_type(name);
    const std::vector<sql::Token> tokens = sql::tokenize(text);
    sql::Cursor cursor(tokens);
    Type nested = sql::read_type(cursor);
    cursor.expect_end();
    return nested;
  } catch (const Error&) {
    throw UsageError(
        formatted("--type takes a type such as string, long, double, decimal(12,2), timestamp or "
                  "map<string,long>, not '{}'",
                  text));
  }
}

}  // namespace bergy::cli
