// Collects and commits the steps of UpdateSchema, UpdateSpec and ManageSnapshots.
#include "bergy/evolution.h"

#include "api/access.h"
#include "api/handles.h"
#include "bergy/engine/staging.h"
#include "table/evolve/cherrypick.h"
#include "table/evolve/layout.h"
#include "table/evolve/refs.h"
#include "table/evolve/revert.h"

namespace bergy {
namespace {

using table::RefKind;
using table::SchemaEditor;
using table::SpecEditor;

/// The steps that a builder has collected, and where they go: to a transaction, or straight to a table.
template <typename Subject>
class Steps {
 public:
  using Step = std::function<void(Subject&)>;

  explicit Steps(Table table) : table_(std::move(table)) {}
  explicit Steps(const Transaction& transaction) : transaction_(api::Access::share(transaction)) {}

  template <typename Builder>
  Builder& add(Builder* builder, Step step) {
    steps_.push_back(std::move(step));
    return *builder;
  }

  /// `stage` gets the transaction, and a step that takes all the collected ones.
  void commit(const std::function<void(table::Transaction&, const Step&)>& stage) {
    const Step all = [steps = std::exchange(steps_, {})](Subject& subject) {
      for (const Step& step : steps) step(subject);
    };
    if (transaction_) {
      stage(api::internal(*transaction_), all);
    } else if (table_) {
      Transaction own = table_->transaction();
      api::internal(own).stand_alone();
      stage(api::internal(own), all);
      own.commit();
    }
  }

 protected:
  std::shared_ptr<const TableMetadata> base() const {
    return transaction_ ? state_of(*transaction_).metadata : state_of(table_.value()).metadata;
  }
  std::vector<Step>& steps() { return steps_; }

 private:
  std::optional<Table> table_;
  std::optional<Transaction> transaction_;
  std::vector<Step> steps_;
};

}  // namespace

struct UpdateSchema::Impl : Steps<SchemaEditor> {
  using Steps::Steps;

  /// Each step is tried once, on an editor that is kept from call to call.
  void check() {
    if (const auto now = base(); now != checked_base_) forget_checks(now);
    for (; checked_steps_ < steps().size(); ++checked_steps_) {
      try {
        steps()[checked_steps_](*editor_);
      } catch (const Error&) {
        steps().erase(steps().begin() + static_cast<ptrdiff_t>(checked_steps_));
        forget_checks(nullptr);  // The step may have been half taken.
        throw;
      }
    }
  }

  void forget_checks(std::shared_ptr<const TableMetadata> next_base) {
    editor_ = next_base ? std::make_unique<SchemaEditor>(*next_base) : nullptr;
    checked_base_ = std::move(next_base);
    checked_steps_ = 0;
  }

 private:
  std::shared_ptr<const TableMetadata> checked_base_;
  std::unique_ptr<SchemaEditor> editor_;
  size_t checked_steps_ = 0;
};
struct UpdateSpec::Impl : Steps<SpecEditor> {
  using Steps::Steps;
};
struct ManageSnapshots::Impl : Steps<table::Transaction> {
  using Steps::Steps;
};

UpdateSchema Table::update_schema() { return api::Access::make<UpdateSchema>(*this); }
UpdateSpec Table::update_spec() { return api::Access::make<UpdateSpec>(*this); }
ManageSnapshots Table::manage_snapshots() { return api::Access::make<ManageSnapshots>(*this); }
UpdateSchema Transaction::update_schema() { return api::Access::make<UpdateSchema>(*this); }
UpdateSpec Transaction::update_spec() { return api::Access::make<UpdateSpec>(*this); }
ManageSnapshots Transaction::manage_snapshots() { return api::Access::make<ManageSnapshots>(*this); }

UpdateSchema& UpdateSchema::add_column(const std::string& path, const Type& type, const std::string& doc) {
  return impl_->add(this, [=](SchemaEditor& schema) { schema.add(path, {.type = type, .doc = doc}); });
}

UpdateSchema& UpdateSchema::add_field(const std::string& parent, const Field& field) {
  return impl_->add(this, [=](SchemaEditor& schema) { schema.add_to(parent, field); });
}

UpdateSchema& UpdateSchema::delete_column(const std::string& path) {
  return impl_->add(this, [=](SchemaEditor& schema) { schema.remove(path); });
}

UpdateSchema& UpdateSchema::rename_column(const std::string& path, const std::string& new_name) {
  return impl_->add(this, [=](SchemaEditor& schema) { schema.rename(path, new_name); });
}

UpdateSchema& UpdateSchema::update_column_type(const std::string& path, const Type& type) {
  return impl_->add(this, [=](SchemaEditor& schema) { schema.promote(path, type); });
}

UpdateSchema& UpdateSchema::update_column_doc(const std::string& path, const std::string& doc) {
  return impl_->add(this, [=](SchemaEditor& schema) { schema.set_doc(path, doc); });
}

UpdateSchema& UpdateSchema::set_default_value(const std::string& path, const Value& value) {
  return impl_->add(this, [=](SchemaEditor& schema) { schema.set_default(path, value); });
}

UpdateSchema& UpdateSchema::make_column_optional(const std::string& path) {
  return impl_->add(this, [=](SchemaEditor& schema) { schema.set_required(path, false); });
}

UpdateSchema& UpdateSchema::require_column(const std::string& path) {
  return impl_->add(this, [=](SchemaEditor& schema) { schema.set_required(path, true); });
}

UpdateSchema& UpdateSchema::move_first(const std::string& path) {
  return impl_->add(this, [=](SchemaEditor& schema) { schema.move_first(path); });
}

UpdateSchema& UpdateSchema::move_before(const std::string& path, const std::string& sibling) {
  return impl_->add(this, [=](SchemaEditor& schema) { schema.move_next_to(path, sibling, false); });
}

UpdateSchema& UpdateSchema::move_after(const std::string& path, const std::string& sibling) {
  return impl_->add(this, [=](SchemaEditor& schema) { schema.move_next_to(path, sibling, true); });
}

UpdateSchema& UpdateSchema::set_identifier_fields(const std::vector<std::string>& paths) {
  return impl_->add(this, [=](SchemaEditor& schema) { schema.set_identifier_fields(paths); });
}

UpdateSchema& UpdateSchema::union_by_name(const Schema& other) {
  return impl_->add(this, [=](SchemaEditor& schema) { schema.unite(other); });
}

void UpdateSchema::commit() {
  impl_->forget_checks(nullptr);
  impl_->commit(table::update_schema);
}

void check_steps(UpdateSchema& update) { api::Access::impl(update)->check(); }

UpdateSpec& UpdateSpec::add_field(const PartitionTerm& term) {
  return impl_->add(this, [=](SpecEditor& spec) { spec.add(term); });
}

UpdateSpec& UpdateSpec::remove_field(const std::string& name) {
  return impl_->add(this, [=](SpecEditor& spec) { spec.remove(name); });
}

UpdateSpec& UpdateSpec::remove_field(const PartitionTerm& term) {
  return impl_->add(this, [=](SpecEditor& spec) { spec.remove(term); });
}

UpdateSpec& UpdateSpec::rename_field(const std::string& name, const std::string& new_name) {
  return impl_->add(this, [=](SpecEditor& spec) { spec.rename(name, new_name); });
}

void UpdateSpec::commit() { impl_->commit(table::update_spec); }

ManageSnapshots& ManageSnapshots::create_branch(const std::string& name, std::optional<int64_t> snapshot_id,
                                                const Retention& retention) {
  return impl_->add(this, [=](table::Transaction& in) {
    table::create_ref(in, {RefKind::kBranch, name, snapshot_id, retention});
  });
}

ManageSnapshots& ManageSnapshots::create_tag(const std::string& name, std::optional<int64_t> snapshot_id,
                                             const Retention& retention) {
  return impl_->add(this, [=](table::Transaction& in) {
    table::create_ref(in, {RefKind::kTag, name, snapshot_id, retention});
  });
}

ManageSnapshots& ManageSnapshots::replace_branch(const std::string& name, std::optional<int64_t> snapshot_id,
                                                 const Retention& retention) {
  return impl_->add(this, [=](table::Transaction& in) {
    table::replace_ref(in, {RefKind::kBranch, name, snapshot_id, retention});
  });
}

ManageSnapshots& ManageSnapshots::replace_tag(const std::string& name, std::optional<int64_t> snapshot_id,
                                              const Retention& retention) {
  return impl_->add(this, [=](table::Transaction& in) {
    table::replace_ref(in, {RefKind::kTag, name, snapshot_id, retention});
  });
}

ManageSnapshots& ManageSnapshots::remove_branch(const std::string& name) {
  return impl_->add(this, [=](table::Transaction& in) { table::remove_ref(in, RefKind::kBranch, name); });
}

ManageSnapshots& ManageSnapshots::remove_tag(const std::string& name) {
  return impl_->add(this, [=](table::Transaction& in) { table::remove_ref(in, RefKind::kTag, name); });
}

ManageSnapshots& ManageSnapshots::rollback_to_timestamp(int64_t timestamp_ms) {
  return impl_->add(this, [=](table::Transaction& in) { table::rollback_to_timestamp(in, timestamp_ms); });
}

ManageSnapshots& ManageSnapshots::rollback_to_snapshot(int64_t snapshot_id) {
  return impl_->add(this, [=](table::Transaction& in) { table::rollback_to_snapshot(in, snapshot_id); });
}

ManageSnapshots& ManageSnapshots::set_current_snapshot(int64_t snapshot_id) {
  return impl_->add(this, [=](table::Transaction& in) { table::set_current_snapshot(in, snapshot_id); });
}

ManageSnapshots& ManageSnapshots::cherrypick_snapshot(int64_t snapshot_id) {
  return impl_->add(this, [=](table::Transaction& in) { table::cherrypick_snapshot(in, snapshot_id); });
}

ManageSnapshots& ManageSnapshots::revert_snapshot(int64_t snapshot_id) {
  return impl_->add(this, [=](table::Transaction& in) { table::revert_snapshot(in, snapshot_id); });
}

ManageSnapshots& ManageSnapshots::fast_forward(const std::string& branch, const std::string& to) {
  return impl_->add(this, [=](table::Transaction& in) { table::fast_forward(in, branch, to); });
}

ManageSnapshots& ManageSnapshots::publish_changes(const std::string& wap_id) {
  return impl_->add(this, [=](table::Transaction& in) { table::publish_changes(in, wap_id); });
}

void ManageSnapshots::commit() {
  impl_->commit([](table::Transaction& in, const auto& steps) { in.all_or_nothing([&] { steps(in); }); });
}

}  // namespace bergy
