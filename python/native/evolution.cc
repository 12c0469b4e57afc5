// Gives Python the builders that change schemas, partition specs, branches and tags.
#include "bergy/engine/staging.h"
#include "native/handles.h"
#include "native/values.h"

// A builder's steps only note what to do, so they keep the GIL.
namespace bergy::python {
namespace {

/// Binds a step without the builder that it returns.
template <typename Builder, typename... Arguments>
auto step(Builder& (Builder::*method)(Arguments...)) {
  return [method](Builder& self, Arguments... arguments) { (self.*method)(arguments...); };
}

template <typename Builder>
nb::class_<Builder> bind_builder(nb::module_& module, const char* name, Builder (Transaction::*begin)()) {
  return nb::class_<Builder>(module, name)
      .def_static("begin",
                  [begin](SharedTransaction& in) {
                    return in.run([&](Transaction& inner) { return (inner.*begin)(); });
                  })
      .def("commit",
           [](Builder& self, SharedTransaction& in) { in.run([&](Transaction&) { self.commit(); }); });
}

/// A field or a type travels as the one column of a schema.
Field field_from(const std::string& schema) { return schema_from(schema).fields.at(0); }

using Limit = std::optional<int64_t>;

void set_ref(ManageSnapshots& self, bool replaces, bool is_tag, const std::string& name, int64_t snapshot_id,
             Limit max_ref_age_ms, Limit max_snapshot_age_ms, std::optional<int32_t> min_snapshots_to_keep) {
  const Retention retention{max_ref_age_ms, max_snapshot_age_ms, min_snapshots_to_keep};
  if (is_tag) {
    replaces ? self.replace_tag(name, snapshot_id, retention) : self.create_tag(name, snapshot_id, retention);
  } else {
    replaces ? self.replace_branch(name, snapshot_id, retention)
             : self.create_branch(name, snapshot_id, retention);
  }
}

}  // namespace

void bind_evolution(nb::module_& module) {
  const auto optional = nb::arg().none();
  bind_builder(module, "UpdateSchema", &Transaction::update_schema)
      .def("add_field", [](UpdateSchema& self, const std::string& parent,
                           const std::string& field) { self.add_field(parent, field_from(field)); })
      .def("update_type",
           [](UpdateSchema& self, const std::string& path, const std::string& field) {
             self.update_column_type(path, field_from(field).type);
           })
      .def(
          "set_default",
          [](UpdateSchema& self, const std::string& path, nb::handle value) {
            self.set_default_value(path, value_from(value));
          },
          nb::arg(), optional)
      .def("union_by_name",
           [](UpdateSchema& self, const std::string& schema) { self.union_by_name(schema_from(schema)); })
      .def("check", [](UpdateSchema& self,
                       SharedTransaction& in) { in.run([&](Transaction&) { check_steps(self); }); })
      .def("delete_column", step(&UpdateSchema::delete_column))
      .def("rename_column", step(&UpdateSchema::rename_column))
      .def("update_doc", step(&UpdateSchema::update_column_doc))
      .def("make_optional", step(&UpdateSchema::make_column_optional))
      .def("require", step(&UpdateSchema::require_column))
      .def("move_first", step(&UpdateSchema::move_first))
      .def("move_before", step(&UpdateSchema::move_before))
      .def("move_after", step(&UpdateSchema::move_after))
      .def("set_identifier_fields", step(&UpdateSchema::set_identifier_fields));

  bind_builder(module, "UpdateSpec", &Transaction::update_spec)
      .def("add_field", [](UpdateSpec& self,
                           const PlainPartitionTerm& term) { self.add_field(partition_term_from(term)); })
      .def("remove_field", [](UpdateSpec& self, const std::string& name) { self.remove_field(name); })
      .def("rename_field", step(&UpdateSpec::rename_field));

  bind_builder(module, "ManageSnapshots", &Transaction::manage_snapshots)
      .def("set_ref", set_ref, nb::arg(), nb::arg(), nb::arg(), nb::arg(), optional, optional, optional)
      .def("remove_branch", step(&ManageSnapshots::remove_branch))
      .def("remove_tag", step(&ManageSnapshots::remove_tag))
      .def("rollback_to_snapshot", step(&ManageSnapshots::rollback_to_snapshot))
      .def("rollback_to_timestamp", step(&ManageSnapshots::rollback_to_timestamp))
      .def("set_current_snapshot", step(&ManageSnapshots::set_current_snapshot))
      .def("fast_forward", step(&ManageSnapshots::fast_forward))
      .def("cherrypick_snapshot", step(&ManageSnapshots::cherrypick_snapshot))
      .def("revert_snapshot", step(&ManageSnapshots::revert_snapshot));
}

}  // namespace bergy::python
