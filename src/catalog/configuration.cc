// Reads the configuration files and environment variables that name catalogs.
#include "bergy/engine/configuration.h"

#include <unistd.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cstdlib>

#include "base/formatted.h"
#include "base/properties.h"
#include "base/text.h"
#include "bergy/error.h"
#include "bergy/storage/file_io.h"
#include "catalog/known_settings.h"

namespace bergy {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

Properties& properties_of(CatalogConfiguration& configuration, const std::string& name) {
  // PyIceberg's SQL catalog keeps its rows under the name as it was typed.
  return configuration.catalogs.try_emplace(to_lower(name), CatalogOptions{.name = name})
      .first->second.properties;
}

void flatten(const YAML::Node& node, const std::string& key, Properties& properties, int depth = 0) {
  constexpr int kDeepest = 8;  // An alias can make a map hold itself.
  if (node.IsScalar()) properties[key] = node.Scalar();
  if (node.IsSequence()) {
    std::vector<std::string> items;
    for (const auto& item : node) items.push_back(item.Scalar());
    properties[key] = join(items, ",");
  }
  if (!node.IsMap() || depth == kDeepest) return;
  for (const auto& member : node)
    flatten(member.second, key.empty() ? member.first.Scalar() : key + '.' + member.first.Scalar(),
            properties, depth + 1);
}

/// Gives its `default-catalog`.
std::string read_file(const std::string& path, CatalogConfiguration& configuration) {
  const auto refuse = [&](const YAML::Mark& mark, std::string_view problem) {
    return InvalidInputError(formatted("cannot read {}: line {}: {}", path, mark.line + 1, problem));
  };
  try {
    const YAML::Node root = YAML::Load(local_file_io()->read_all(path));
    if (root.IsNull()) return "";
    if (!root.IsMap()) throw refuse(root.Mark(), "it must have the keys catalog and default-catalog");
    const YAML::Node catalogs = root["catalog"];
    if (catalogs && !catalogs.IsNull()) {
      if (!catalogs.IsMap())
        throw refuse(catalogs.Mark(), "catalog must hold names, each with its properties");
      for (const auto& entry : catalogs) {
        if (!entry.second.IsMap())
          throw refuse(entry.first.Mark(), "a catalog must hold its properties, as KEY: VALUE");
        flatten(entry.second, "", properties_of(configuration, entry.first.Scalar()));
      }
    }
    for (const auto& entry : root) {
      const std::string& key = entry.first.Scalar();
      if (key != "catalog" && key != "default-catalog") configuration.ignored_keys.insert(key);
    }
    return root["default-catalog"] ? root["default-catalog"].Scalar() : "";
  } catch (const YAML::Exception& error) {
    throw refuse(error.mark, "this is not valid YAML");  // The parser's message may quote a secret.
  }
}

/// `PREFIXPROD__S3__ACCESS_KEY_ID` is `s3.access-key-id` of the catalog `prod`.
void read_variables(std::string_view prefix, CatalogConfiguration& configuration) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    if (!text.starts_with(prefix) || equals == std::string_view::npos) continue;
    std::string path = to_lower(text.substr(prefix.size(), equals - prefix.size()));
    for (size_t at = path.find("__"); at != std::string::npos; at = path.find("__")) path.replace(at, 2, ".");
    const size_t dot = path.find('.');
    if (dot == std::string::npos) continue;
    std::string name = path.substr(0, dot);
    std::ranges::replace(path, '_', '-');
    if (!configuration.has(name) && configuration.has(path.substr(0, dot))) name = path.substr(0, dot);
    properties_of(configuration, name)[path.substr(dot + 1)] = text.substr(equals + 1);
  }
}

std::string own_file() {
  if (std::string path = variable("BERGY_CONFIG"); !path.empty()) return path;
  const std::string folder = variable("XDG_CONFIG_HOME");
  const std::string path = (folder.empty() ? variable("HOME") + "/.config" : folder) + "/bergy/config.yaml";
  return ::access(path.c_str(), F_OK) == 0 ? path : "";
}

std::string pyiceberg_file() {
  for (const std::string& folder : {variable("PYICEBERG_HOME"), variable("HOME"), std::string(".")}) {
    std::string path = folder + "/.pyiceberg.yaml";
    if (!folder.empty() && ::access(path.c_str(), F_OK) == 0) return path;
  }
  return "";
}

/// A variable's name cannot hold the dash of `my-lake`.
std::string key_for(const CatalogConfiguration& configuration, const std::string& name) {
  std::string key = to_lower(name);
  if (!configuration.catalogs.contains(key)) std::ranges::replace(key, '-', '_');
  return key;
}

}  // namespace

bool says_where_catalog_is(const CatalogOptions& options, bool has_name) {
  return !options.uri.empty() || options.properties.contains("uri") ||
         (!has_name && !options.warehouse.empty());
}

CatalogConfiguration CatalogConfiguration::load() {
  CatalogConfiguration configuration;
  if (const std::string path = pyiceberg_file(); !path.empty()) read_file(path, configuration);
  read_variables("PYICEBERG_CATALOG__", configuration);
  if (const std::string path = own_file(); !path.empty())
    configuration.default_catalog = read_file(path, configuration);
  read_variables("BERGY_CATALOG__", configuration);
  if (std::string name = variable("BERGY_DEFAULT_CATALOG"); !name.empty())
    configuration.default_catalog = std::move(name);
  return configuration;
}

bool CatalogConfiguration::has(const std::string& name) const {
  return catalogs.contains(key_for(*this, name));
}

CatalogOptions CatalogConfiguration::options_for(const std::string& name, const Properties& overrides) const {
  if (has(name)) {
    // A SQL catalog's rows are under its name, so every spelling must lead to the same one.
    const CatalogOptions& configured = catalogs.at(key_for(*this, name));
    const Properties properties = overlaid(configured.properties, overrides);
    Properties beside{{std::string(catalog::kIgnoredSettingsProperty),
                       string_property(properties, catalog::kIgnoredSettingsProperty, "")}};
    for (const std::string& key : ignored_keys) beside[key] = "set";
    catalog::warn_of_ignored_settings(beside);
    return {.name = equals_ignoring_case(configured.name, name) ? configured.name : to_lower(name),
            .properties = properties};
  }
  if (first_property(overrides, {"uri", "type", "warehouse", "catalog-impl"}))
    return {.name = name, .properties = overrides};
  std::vector<std::string> names;
  for (const auto& [key, options] : catalogs) names.push_back(options.name);
  throw NotFoundError(formatted("no catalog called {} is configured{}{}", name,
                                names.empty() ? "" : "; there are ", join(names, ", ")));
}

}  // namespace bergy
