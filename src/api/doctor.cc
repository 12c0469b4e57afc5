#include "bergy/tools/doctor.h"

#include <algorithm>
#include <deque>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/plural.h"
#include "base/properties.h"
#include "base/random.h"
#include "base/runtime/cancellation.h"
#include "base/text.h"
#include "bergy/arrow/io.h"
#include "bergy/arrow/streams.h"
#include "bergy/arrow/values.h"
#include "bergy/catalog.h"
#include "bergy/engine/errors.h"
#include "bergy/engine/namespaces.h"
#include "bergy/engine/registry.h"
#include "bergy/engine/table_state.h"
#include "catalog/advice.h"
#include "catalog/known_settings.h"
#include "catalog/open.h"
#include "cloud/http.h"
#include "table/encryption/table_keys.h"

namespace bergy {
namespace {

using Outcome = DoctorStep::Outcome;

/// A server may quote what it was sent.
std::string without_secrets(std::string text, const Properties& properties) {
  constexpr size_t kShortestSecret = 4;
  for (const auto& [key, value] : properties) {
    if (!is_secret_property(key) && !key.starts_with("header.")) continue;
    for (const std::string& secret : {value, value.substr(value.find_first_of(": ") + 1)}) {
      for (size_t at = text.find(secret); secret.size() >= kShortestSecret && at != std::string::npos;
           at = text.find(secret, at + 3))
        text.replace(at, secret.size(), "***");
    }
  }
  return text;
}

class Doctor {
 public:
  Doctor(CatalogOptions catalog, const DoctorOptions& options, std::function<void(const DoctorStep&)> report)
      : options_(std::move(catalog)),
        table_name_(options.table),
        write_in_(options.write_in),
        report_(std::move(report)) {}

  std::vector<DoctorStep> run() && {
    const bool is_open = check_settings() && connect();
    if (is_open) read_a_table();
    if (is_open && write_in_) write_a_table();
    return std::move(steps_);
  }

 private:
  void add(DoctorStep step) {
    step.detail = without_secrets(std::move(step.detail), options_.properties);
    steps_.push_back(std::move(step));
    if (report_) report_(steps_.back());
  }

  void fail(const std::string& name, const Error& error, std::string advice) {
    add({name, Outcome::kFailed, error.what(), std::move(advice)});
  }

  /// `work` says what it found.
  bool attempt(const std::string& name, const std::function<std::string()>& work,
               const std::function<std::string(const Error&)>& advice) {
    try {
      add({name, Outcome::kPassed, work()});
      return true;
    } catch (const CancelledError&) {
      throw;
    } catch (const Error& error) {
      fail(name, error, advice(error));
      return false;
    }
  }

  bool check_settings() {
    const auto check = [&] {
      for (std::string& remark : catalog::ignored_settings(options_.properties))
        add({"settings", Outcome::kWarned, std::move(remark)});
      // They have been named, and a diagnosis should not take a minute.
      options_.properties[std::string(catalog::kIgnoredSettingsProperty)] = "*";
      for (const char* prefix : {"rest", "glue", "s3", "gcs", "adls"})
        options_.properties[formatted("{}.retry.total-timeout-ms", prefix)] = "2000";
      advice_ = catalog::advice_for(options_);
      catalog_ = open_catalog(options_);
      return advice_.description;
    };
    return attempt("settings", check, [](const Error&) { return "change the property that it names"; });
  }

  /// The first request both reaches the catalog and signs in; its error tells which of the two failed.
  bool connect() {
    const auto knock = [&] {
      const int status = cloud::HttpClient(options_.properties)
                             .send({.method = "GET", .url = advice_.url_to_knock_at})
                             .status;
      return formatted("it answers {} to a request without credentials", status);
    };
    const bool has_knocked = !advice_.url_to_knock_at.empty();
    if (has_knocked && !attempt("reach", knock, [&](const Error&) { return advice_.on_reaching; }))
      return false;
    const auto pass = [&] {
      if (!has_knocked) add({"reach", Outcome::kPassed, "it answers"});
      add({"sign in", advice_.on_signing_in.empty() ? Outcome::kSkipped : Outcome::kPassed,
           advice_.identity});
    };
    try {
      namespaces_ = catalog_->list_namespaces();
      pass();
    } catch (const CancelledError&) {
      throw;
    } catch (const ForbiddenError& error) {
      // Some services answer so to credentials that they do not know.
      if (!advice_.forbids_strangers) pass();
      if (advice_.forbids_strangers) fail("sign in", error, advice_.on_signing_in);
      return !advice_.forbids_strangers;
    } catch (const AccessDeniedError& error) {
      if (!has_knocked) add({"reach", Outcome::kPassed, "it answers"});
      fail("sign in", error, advice_.on_signing_in.empty() ? advice_.on_reaching : advice_.on_signing_in);
      return false;
    } catch (const Error& error) {
      has_knocked ? fail("sign in", error, advice_.on_refusal) : fail("reach", error, advice_.on_reaching);
      return false;
    }
    return true;
  }

  /// Looks no further than the first namespace that has a table.
  std::string find_a_table() {
    constexpr size_t kMostNamespaces = 20;
    std::deque<Namespace> waiting;
    if (table_name_) waiting.push_back(table_name_->parent);
    if (!table_name_ && !namespaces_) namespaces_ = catalog_->list_namespaces();  // For its error.
    if (!table_name_) waiting.assign(namespaces_->begin(), namespaces_->end());
    if (!table_name_ && waiting.size() > 1 && !records_default_namespace(*catalog_))
      std::erase(waiting, default_namespace());
    std::exception_ptr refusal;
    for (size_t tried = 0; !waiting.empty() && tried < kMostNamespaces; ++tried, waiting.pop_front()) {
      try {
        const std::vector<Identifier> tables = catalog_->list_tables(waiting.front());
        if (!table_name_ && !tables.empty()) table_name_ = tables.front();
        if (table_name_)
          return formatted("{} in {}", count_of(std::ssize(tables), "table"), waiting.front().to_string());
        std::ranges::copy(catalog_->list_namespaces(waiting.front()), std::back_inserter(waiting));
      } catch (const AccessDeniedError&) {
        refusal = std::current_exception();  // A narrow grant covers only some.
      }
    }
    if (refusal) std::rethrow_exception(refusal);
    return formatted("no table in {}", count_of(std::ssize(*namespaces_), "namespace"));
  }

  void read_a_table() {
    const bool was_named = table_name_.has_value();
    if (!attempt(
            "list", [&] { return find_a_table(); },
            [&](const Error&) {
              return was_named ? "a table that is named in full needs no right to list"
                               : "grant the right to list, or name a table that you may read";
            }) &&
        !was_named)
      return;
    if (!table_name_) return add({"load", Outcome::kSkipped, "there is no table to try"});

    std::optional<Table> table;
    const auto load = [&] {
      table = catalog_->load_table(*table_name_);
      return formatted("{}, of format version {}, in {}", table->name(), table->format_version(),
                       table->location());
    };
    if (!attempt("load", load, [&](const Error& error) { return advice_on_table(error, "read"); })) return;
    if (!table->current_snapshot()) return add({"read", Outcome::kSkipped, table->name() + " has no rows"});
    attempt(
        "read", [&] { return read_a_row(*table); },
        [&](const Error& error) {
          if (!has_its_key(*table))
            return std::string(
                "check encryption.key-file or encryption.kms-type, and your right to the table's key");
          return advice_on_storage(error, table->location());
        });
  }

  static bool has_its_key(const Table& table) {
    try {
      table::require_key(state_of(table));
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  static std::string read_a_row(const Table& table) {
    const auto rows = data::to_reader(table.scan({.limit = 1}).to_arrow());
    return data::next_batch(*rows) ? "its manifests, and a row of a data file"
                                   : "its manifests; no row is live";
  }

  void write_a_table() {
    const Identifier name(*write_in_, "bergy_doctor_" + random_uuid().substr(0, 8));
    const Schema schema{{{.name = "n", .type = types::int64()}}};
    std::optional<Table> table;
    const auto create = [&] {
      table = catalog_->create_table(name, {.schema = schema});
      return formatted("{}, in {}", name.to_string(), table->location());
    };
    if (!attempt("create", create,
                 [&](const Error& error) { return advice_on_table(error, "create tables"); }))
      return;

    bool is_written = false;
    const auto write = [&] {
      const std::vector<std::vector<Value>> row{{1}};
      table->append(data::to_batch_stream(data::batch_of(schema, row)));
      read_a_row(*table);
      return "a row, which was committed and read back";
    };
    const auto drop = [&] {
      const FinishScope finish;
      try {
        catalog_->purge_table(name);
      } catch (const Error& error) {
        catalog_->drop_table(name);
        return formatted("{}; its files stay in {}, since {}", name.to_string(), table->location(),
                         error.what());
      }
      return name.to_string() + (is_written
                                     ? ", with its files"
                                     : "; the failed write may have left files in " + table->location());
    };
    try {
      is_written = attempt("write", write,
                           [&](const Error& error) { return advice_on_storage(error, table->location()); });
    } catch (const CancelledError&) {
      drop();
      throw;
    }
    attempt("drop", drop, [&](const Error&) { return formatted("drop {} yourself", name.to_string()); });
  }

  std::string advice_on_table(const Error& error, std::string_view right) const {
    if (dynamic_cast<const ForbiddenError*>(&error) != nullptr)
      return formatted("grant the right to {} there", right);
    if (dynamic_cast<const NotFoundError*>(&error) != nullptr)
      return "check the name and its letter case, and `warehouse`";
    // Only a REST catalog reads and writes the metadata files itself.
    return advice_.url_to_knock_at.empty() ? advice_on_storage(error, error.what()) : advice_.on_refusal;
  }

  /// `place` is a location, or text that has one.
  std::string advice_on_storage(const Error& error, std::string_view place) const {
    if (dynamic_cast<const CorruptFileError*>(&error) != nullptr)
      return "look at the table with `tools.check_table`";
    if (dynamic_cast<const ForbiddenError*>(&error) != nullptr) return "grant that right in the catalog";
    if (dynamic_cast<const UnsupportedError*>(&error) != nullptr)
      return "no setting helps, unless the message names one";
    if (dynamic_cast<const CommitUnknownError*>(&error) != nullptr)
      return "look at the catalog's server, and try again";
    const bool is_denied = dynamic_cast<const AccessDeniedError*>(&error) != nullptr;
    return catalog::storage_advice(place, is_denied, !advice_.url_to_knock_at.empty());
  }

  CatalogOptions options_;
  std::optional<Identifier> table_name_;
  std::optional<Namespace> write_in_;
  std::function<void(const DoctorStep&)> report_;
  catalog::Advice advice_;
  std::optional<Catalog> catalog_;
  /// Nothing if they may not be listed.
  std::optional<std::vector<Namespace>> namespaces_;
  std::vector<DoctorStep> steps_;
};

}  // namespace

std::vector<DoctorStep> diagnose_catalog(const CatalogOptions& catalog, const DoctorOptions& options,
                                         const std::function<void(const DoctorStep&)>& report) {
  return Doctor(catalog, options, report).run();
}

}  // namespace bergy
