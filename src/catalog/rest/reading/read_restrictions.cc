#include "catalog/rest/reading/read_restrictions.h"

#include "base/formatted.h"
#include "bergy/error.h"
#include "table/scan/read_rules.h"

namespace bergy::catalog::rest {
namespace {

/// Stands in for the table's storage too, so that no path to its rows can forget to ask.
class Restricted final : public FileIO, public table::ReadRules {
 public:
  explicit Restricted(std::string refusal) : refusal_(std::move(refusal)) {}

  void require_readable() const override { refuse(); }
  std::vector<ScanTask> plan(const TableState&, const PlanRequest&, const PlanFromManifests&) override {
    refuse();
  }

  std::unique_ptr<InputFile> open(const std::string&, std::optional<int64_t>) override { refuse(); }
  std::unique_ptr<OutputFile> create(const std::string&) override { refuse(); }
  void sync(std::span<const std::string>, const std::string&) override { refuse(); }
  bool publish_if_absent(const std::string&, std::string_view) override { refuse(); }
  void replace(const std::string&, std::string_view) override { refuse(); }
  bool exists(const std::string&) override { refuse(); }
  void remove(const std::string&) override { refuse(); }
  void create_directory(const std::string&) override { refuse(); }
  void remove_tree(const std::string&) override { refuse(); }
  bool remove_directory_if_empty(const std::string&) override { refuse(); }
  std::vector<DirectoryEntry> list(const std::string&) override { refuse(); }
  std::vector<ListedFile> list_tree(const std::string&) override { refuse(); }
  std::shared_ptr<KeyService> key_service() override { refuse(); }

 private:
  [[noreturn]] void refuse() const { throw UnsupportedError(refusal_); }

  std::string refusal_;
};

}  // namespace

bool has_read_restrictions(Json result) {
  const std::optional<Json> restrictions = result.find("read-restrictions");
  if (!restrictions) return false;
  if (!restrictions->is_object()) return true;
  bool restricts = false;
  restrictions->for_each_member([&](std::string_view key, Json value) {
    const std::string text = value.to_text();
    const bool passes_all = key == "required-row-filter" && (text == "true" || text == R"({"type":"true"})");
    restricts = restricts || !(value.is_null() || text == "[]" || passes_all);
  });
  return restricts;
}

TableState with_reads_refused(TableState table, std::string_view service) {
  const auto restricted = std::make_shared<Restricted>(formatted(
      "{} gives {} with read-restrictions (row filters or column masks), which bergy cannot enforce; "
      "use an engine that does, or sign in as someone whom they do not restrict",
      service, table.name));
  table.io = restricted;
  table.rules = restricted;
  return table;
}

}  // namespace bergy::catalog::rest
