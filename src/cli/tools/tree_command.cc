#include "cli/tools/tree_command.h"

#include <algorithm>
#include <ranges>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/engine/planning.h"
#include "bergy/spec/manifests.h"
#include "bergy/spec/partition_spec.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/value_text.h"
#include "bergy/spec/values.h"
#include "cli/output/console.h"
#include "cli/output/display.h"
#include "sql/session/workspace.h"

namespace bergy::cli {
namespace {

constexpr size_t kMostChildren = 10;

/// A file, with what is known of it on the lines below its name.
struct Node {
  std::string title;
  std::vector<std::string> details;
  std::vector<Node> children;
};

void render(const Node& node, const std::string& indent, std::string& text) {
  text += printable(node.title) + "\n";
  for (const std::string& detail : node.details) {
    text += formatted("{}{}  {}\n", indent, node.children.empty() ? " " : "│", printable(detail));
  }
  for (const Node& child : node.children) {
    const bool is_last = &child == &node.children.back();
    text += indent + (is_last ? "└─ " : "├─ ");
    render(child, indent + (is_last ? "   " : "│  "), text);
  }
}

Node left_out(size_t count, std::string_view noun) {
  return {.title = formatted("and {} (--all lists them)",
                             count_of(static_cast<int64_t>(count), formatted("more {}", noun)))};
}

std::string_view kind_of(const DataFile& file) {
  if (file.is_data()) return "data file";
  if (file.content == FileContent::kEqualityDeletes) return "equality deletes";
  return file.is_deletion_vector() ? "deletion vector" : "position deletes";
}

class TreeBuilder {
 public:
  TreeBuilder(TableState table, TreeOptions options)
      : table_(std::move(table)), metadata_(*table_.metadata), options_(std::move(options)) {}

  Node metadata_node() const {
    Node node{.title = "metadata file " + relative(table_.metadata_location)};
    node.details.push_back(formatted("format version {}, {}, {}, {}", metadata_.format_version,
                                     count_of(std::ssize(metadata_.schema().fields), "column"),
                                     partitioning(), count_of(std::ssize(metadata_.snapshots), "snapshot")));
    const Snapshot* chosen = select_snapshot(table_, selector()).snapshot;
    if (chosen != nullptr) node.children.push_back(chosen_snapshot_node(*chosen));
    for (const auto& snapshot : metadata_.snapshots | std::views::reverse) {
      if (snapshot.get() != chosen && has_room(node)) node.children.push_back(snapshot_node(*snapshot));
    }
    note_left_out(node, metadata_.snapshots.size(), "snapshot");
    return node;
  }

 private:
  bool has_room(const Node& node) const { return options_.all || node.children.size() < kMostChildren; }

  static void note_left_out(Node& node, size_t count, std::string_view noun) {
    if (count > node.children.size()) node.children.push_back(left_out(count - node.children.size(), noun));
  }

  SnapshotSelector selector() const {
    if (options_.snapshot.empty()) return {};
    return version_named(metadata_, options_.snapshot);
  }

  std::string relative(std::string_view path) const {
    const std::string folder = metadata_.location + (metadata_.location.ends_with('/') ? "" : "/");
    return std::string(path.starts_with(folder) ? path.substr(folder.size()) : path);
  }

  std::string partitioning() const {
    if (metadata_.spec().is_unpartitioned()) return "not partitioned";
    std::vector<std::string> terms;
    for (const PartitionField& field : metadata_.spec().fields) {
      terms.push_back(describe_transform(field.transform, column_name(field.source_id)));
    }
    return "partitioned by " + join(terms, " and ");
  }

  std::string column_name(int32_t field_id) const {
    const std::string name = full_name(metadata_.schema(), field_id);
    return name.empty() ? formatted("field {}", field_id) : name;
  }

  Node snapshot_node(const Snapshot& snapshot) const {
    std::string about = formatted("snapshot {}: {} at {}", snapshot.snapshot_id,
                                  snapshot.operation.empty() ? "written" : snapshot.operation,
                                  describe_time(snapshot.timestamp_ms));
    for (const auto& [name, ref] : metadata_.refs) {
      if (ref.snapshot_id == snapshot.snapshot_id)
        about += formatted(", {} {}", ref.is_tag ? "tag" : "branch", name);
    }
    if (snapshot.manifest_list.empty()) return {.title = about};
    return {.title = "manifest list " + relative(snapshot.manifest_list), .details = {about}};
  }

  Node chosen_snapshot_node(const Snapshot& snapshot) const {
    Node node = snapshot_node(snapshot);
    const std::vector<ManifestFile> manifests = load_manifests(table_, snapshot);
    for (const ManifestFile& manifest : manifests) {
      if (has_room(node)) node.children.push_back(manifest_node(manifest));
    }
    note_left_out(node, manifests.size(), "manifest");
    return node;
  }

  Node manifest_node(const ManifestFile& manifest) const {
    Node node{.title = "manifest " + relative(manifest.path)};
    std::map<EntryStatus, int64_t> counts;
    size_t live = 0;
    for_each_entry(table_, manifest, {}, [&](const ManifestEntry& entry) {
      ++counts[entry.status];
      if (!entry.is_live()) return;
      ++live;
      if (has_room(node)) node.children.push_back(file_node(entry.file));
    });
    note_left_out(node, live, "file");

    std::vector<std::string> parts;
    for (const auto& [status, verb] : {std::pair{EntryStatus::kAdded, "added"},
                                       {EntryStatus::kExisting, "kept"},
                                       {EntryStatus::kDeleted, "removed"}}) {
      if (counts[status] > 0) parts.push_back(formatted("{} {}", count_of(counts[status], "file"), verb));
    }
    add_partition_ranges(manifest, parts);
    node.details.push_back(parts.empty() ? "no files" : join(parts, ", "));
    return node;
  }

  void add_partition_ranges(const ManifestFile& manifest, std::vector<std::string>& parts) const {
    const PartitionSpec& spec = metadata_.spec(manifest.spec_id);
    const std::vector<Field> fields = metadata_.partition_fields(spec);
    for (size_t i = 0; i < std::min(fields.size(), manifest.partitions.size()); ++i) {
      const PartitionSummary& summary = manifest.partitions[i];
      const std::string range =
          describe_range(summary.lower_bound, summary.upper_bound, spec.fields[i].transform, fields[i].type);
      if (!range.empty()) parts.push_back(formatted("{} {}", fields[i].name, range));
    }
  }

  static std::string describe_range(std::optional<std::string_view> lower,
                                    std::optional<std::string_view> upper, const Transform& transform,
                                    const Type& type) {
    if (!lower || !upper || !has_order(type)) return "";
    const auto text = [&](std::string_view bytes) {
      return partition_value_text(transform, from_bytes(bytes, type), type);
    };
    return *lower == *upper ? text(*lower) : formatted("{} to {}", text(*lower), text(*upper));
  }

  Node file_node(const DataFile& file) const {
    std::string about = file.record_count < 0 ? "rows not counted" : count_of(file.record_count, "row");
    about += ", " + describe_size(file.content_size_in_bytes.value_or(file.file_size_in_bytes));
    Node node{.title = formatted("{} {}", kind_of(file), relative(file.path)), .details = {about}};
    if (const std::string_view target = referenced_data_file(file); !target.empty()) {
      node.details.push_back("from " + relative(target));
    }
    for (size_t i = 0; options_.stats && i < file.stats.size(); ++i) {
      const ColumnStats column = file.stats[i];
      const Field* field = metadata_.schema().find(column.field_id);
      if (field == nullptr) continue;
      std::vector<std::string> parts;
      if (std::string range = describe_range(column.lower_bound, column.upper_bound, {}, field->type);
          !range.empty()) {
        parts.push_back(std::move(range));
      }
      if (column.null_count > 0) parts.push_back(count_of(column.null_count, "NULL"));
      if (column.nan_count > 0) parts.push_back(count_of(column.nan_count, "NaN"));
      if (!parts.empty()) node.details.push_back(column_name(field->id) + ": " + join(parts, ", "));
    }
    return node;
  }

  TableState table_;
  const TableMetadata& metadata_;
  TreeOptions options_;
};

}  // namespace

void run_tree(const TreeFlags& flags) {
  print_tree({open_catalog(catalog_options(flags.catalog)), other_catalogs(flags.catalog, {})}, flags.table,
             flags.options);
}

std::unique_ptr<sql::Workspace> NameScope::open() const {
  auto workspace = std::make_unique<sql::Workspace>(first_catalog, other_catalogs);
  if (!current_catalog.empty()) {
    workspace->catalogs().make_current(current_catalog);
    workspace->use(current_namespace);
  }
  return workspace;
}

void print_tree(const NameScope& scope, const std::string& table_name, const TreeOptions& options) {
  parse_table_name(table_name);  // For its error.
  const std::string first =
      sql::Workspace(scope.first_catalog, scope.other_catalogs).catalogs().current_name();
  const std::unique_ptr<sql::Workspace> workspace = scope.open();
  const CatalogSet& catalogs = workspace->catalogs();
  Identifier name = workspace->table_named(Namespace(table_name).levels);
  const TableState table = state_of(workspace->catalog().load_table(name));
  const std::string owner = catalogs.owner_of(name.parent);
  if (owner != catalogs.current_name()) name.parent.levels.erase(name.parent.levels.begin());
  const Node root{.title = formatted("catalog {}, table {}",
                                     owner == first ? scope.first_catalog.name() : owner, name.to_string()),
                  .details = {"in " + table.metadata->location},
                  .children = {TreeBuilder(table, options).metadata_node()}};
  std::string text;
  render(root, "", text);
  print_result(text);
}

}  // namespace bergy::cli
