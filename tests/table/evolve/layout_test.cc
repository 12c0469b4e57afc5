#include "table/evolve/layout.h"

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/spec/name_mapping.h"
#include "bergy/spec/partition_spec.h"
#include "support/table_fixture.h"
#include "table/evolve/refs.h"
#include "table/evolve/settings.h"

namespace bergy::table {
namespace {

using testing::ElementsAre;
using testing::Pair;

class LayoutTest : public test::TableFixture {
 protected:
  using Edit = std::function<void(SchemaEditor&)>;

  void create_nested(const char* version = "2") {
    const Type point = types::struct_of({{.name = "x", .type = types::int32()}});
    create_as("t", {.schema = {.fields = {{.name = "id", .type = types::int32(), .required = true},
                                          {.name = "day", .type = types::date()},
                                          {.name = "price", .type = types::decimal(9, 2)},
                                          {.name = "points", .type = types::list_of(point)},
                                          {.name = "by", .type = types::map_of(point, point)}}},
                    .partition_by = {PartitionTerm::parse("bucket(4, day)")},
                    .sort_by = {{.column = "price"}},
                    .identifier_fields = {"id"},
                    .properties = {{"format-version", version}}});
  }

  void evolve(const Edit& edit) const {
    change([&](Transaction& in) { update_schema(in, edit); });
  }
  void repartition(const std::function<void(SpecEditor&)>& edit) const {
    change([&](Transaction& in) { update_spec(in, edit); });
  }

  /// The fields that hold values, as `id:name:type`.
  std::string leaves() const {
    const Schema schema = load().metadata->schema();
    test::Strings parts;
    for_each_field(schema.fields, [&](const Field& field) {
      if (field.type.is_nested()) return;
      parts.push_back(formatted("{}:{}:{}{}", field.id, full_name(schema, field.id), field.type.to_string(),
                                field.required ? "!" : ""));
    });
    return join(parts, " ");
  }
  std::string spec() const {
    const auto metadata = load().metadata;
    std::string text = std::to_string(metadata->default_spec_id);
    for (const PartitionField& field : metadata->spec().fields) {
      text += formatted(" {}:{}:{}", field.field_id, field.name, field.transform.to_string());
    }
    return text;
  }
};

TEST_F(LayoutTest, ChangesFieldsAtAnyDepthInOneCommit) {
  create_nested();
  evolve([](SchemaEditor& schema) {
    schema.add("points.y", {.type = types::float32()});
    schema.move_next_to("points.y", "x", false);
    schema.promote("points.element.x", types::int64());
    schema.rename("by.value.x", "z");
    schema.add_to("", {.name = "a.b", .type = types::list_of(types::string(), true)});
    schema.move_first("a.b");
    schema.promote("PRICE", types::decimal(12, 2));
    schema.move_next_to("id", "price", true);
    schema.set_identifier_fields({});
    schema.set_required("id", false);
    schema.set_doc("day", "when");
  });
  EXPECT_EQ(leaves(),
            "14:a.b.element:string! 2:day:date 3:price:decimal(12, 2) 1:id:int 12:points.element.y:float "
            "7:points.element.x:long 10:by.key.x:int 11:by.value.z:int");
  EXPECT_EQ(load().metadata->schema().find("day")->doc, "when");
  EXPECT_EQ(load().metadata->schemas.size(), 2);
}

TEST_F(LayoutTest, RefusesUnsafeChangesWithTheReason) {
  create_nested("3");
  const std::vector<std::pair<Edit, std::string>> cases = {
      {[](auto& s) { s.add("ID", {.type = types::int32()}); }, "'id' exists already"},
      {[](auto& s) { s.add("day.n", {.type = types::int32()}); }, "not a struct"},
      {[](auto& s) { s.add("by.key.n", {.type = types::int32()}); }, "keys of the map"},
      {[](auto& s) { s.add("day_bucket", {.type = types::int32()}); }, "a partition field is"},
      {[](auto& s) { s.add("n", {.type = types::int32(), .write_default = 1.5}); }, "no value of its type"},
      {[](auto& s) { s.remove("day"); }, "partitioned by it"},
      {[](auto& s) { s.remove("price"); }, "sort order"},
      {[](auto& s) { s.remove("id"); }, "identifier field"},
      {[](auto& s) { s.remove("points.x"); }, "only field of its struct"},
      {[](auto& s) { s.remove("points.element"); }, "part of a list's"},
      {[](auto& s) { s.remove("prize"); }, "did you mean 'price'"},
      {[](auto& s) { s.rename("day", "Price"); }, "exists already"},
      {[](auto& s) { s.rename("day", ""); }, "needs a name"},
      {[](auto& s) { s.promote("id", types::string()); }, "can only widen"},
      {[](auto& s) { s.promote("price", types::decimal(12, 3)); }, "same scale"},
      {[](auto& s) { s.promote("day", types::timestamp()); }, "day_bucket would change"},
      {[](auto& s) { s.promote("by.key.x", types::int64()); }, "keys of the map"},
      {[](auto& s) { s.move_next_to("id", "points.x", true); }, "same struct"},
      {[](auto& s) { s.set_required("id", false); }, "can be NULL"},
      {[](auto& s) { s.set_identifier_fields({"day"}); }, "can be NULL"},
      {[](auto& s) { s.unite({.fields = {{.name = "id", .type = types::string()}}}); }, "from int to string"},
  };
  for (const auto& [edit, reason] : cases) EXPECT_ERROR(evolve(edit), InvalidInputError, reason);
  EXPECT_EQ(load().metadata->schemas.size(), 1);
}

TEST_F(LayoutTest, ARequiredColumnNeedsNoDefaultUntilTheFirstWrite) {
  create();
  evolve([](SchemaEditor& schema) { schema.add("n", {.type = types::int32(), .required = true}); });
  EXPECT_THAT(leaves(), testing::EndsWith("3:n:int!"));
  append({data("A")});
  const Edit another = [](SchemaEditor& schema) {
    schema.add("m", {.type = types::int32(), .required = true});
  };
  EXPECT_ERROR(evolve(another), InvalidInputError, "have no value for it");
}

TEST_F(LayoutTest, StepsMayUseOldNamesAndMendEarlierOnes) {
  create_nested();
  evolve([](SchemaEditor& schema) {
    schema.rename("points", "line");
    schema.remove("points.x");
    schema.add("line.y", {.type = types::int64()});
    schema.remove("id");
    schema.set_identifier_fields({});
  });
  EXPECT_EQ(leaves(),
            "2:day:date 3:price:decimal(9, 2) 12:line.element.y:long 10:by.key.x:int 11:by.value.x:int");
}

TEST_F(LayoutTest, AColumnAddedAgainIsANewColumn) {
  create();
  evolve([](SchemaEditor& schema) { schema.remove("id"); });
  evolve([](SchemaEditor& schema) { schema.add("id", {.type = types::int64()}); });
  EXPECT_EQ(leaves(), "2:p:string 3:id:long");
}

TEST_F(LayoutTest, DefaultsNeedVersion3AndTakeTheColumnsType) {
  create();
  const Edit add = [](SchemaEditor& schema) {
    schema.add(
        "d", {.type = types::date(), .required = true, .initial_default = "1970-01-03", .write_default = 2});
  };
  EXPECT_ERROR(evolve(add), InvalidInputError, "format version 3");
  change([](Transaction& in) { upgrade_format_version(in, 3); });
  append({data("A")});
  evolve(add);
  evolve([](SchemaEditor& schema) {
    schema.set_default("d", "1970-01-02");
    schema.promote("d", types::timestamp());
  });
  const Field field = *load().metadata->schema().find("d");
  EXPECT_EQ(field.initial_default, Value(2 * 86'400'000'000));
  EXPECT_EQ(field.write_default, Value(86'400'000'000));
}

TEST_F(LayoutTest, APromotionReachesTheDefaultsOfListsAndMaps) {
  create();
  change([](Transaction& in) { upgrade_format_version(in, 3); });
  const auto by_name = [](int64_t moment) {
    const Value moments(Value::List{Value(moment), Value()});
    return Value(Value::List{Value(Value::List{Value("a"), moments})});
  };
  evolve([&](SchemaEditor& schema) {
    schema.add("m", {.type = types::map_of(types::string(), types::list_of(types::date())),
                     .initial_default = by_name(2),
                     .write_default = by_name(1)});
  });
  evolve([](SchemaEditor& schema) { schema.promote("m.value.element", types::timestamp()); });
  const Field field = *load().metadata->schema().find("m");
  EXPECT_EQ(field.initial_default, by_name(2 * 86'400'000'000));
  EXPECT_EQ(field.write_default, by_name(86'400'000'000));
}

TEST_F(LayoutTest, AColumnBecomesRequiredOnlyIfNoFileMayHoldANull) {
  create();
  append({data("A")});
  EXPECT_ERROR(evolve([](SchemaEditor& schema) { schema.set_required("p", true); }), InvalidInputError,
               "data/A has no statistics");
  const Edit require_id = [](SchemaEditor& schema) { schema.set_required("id", true); };
  const auto ours = begin();
  update_schema(*ours, require_id);
  DataFile with_null = data("B", "b");
  with_null.stats.clear();
  with_null.stats.add({.field_id = 1, .null_count = 1});
  append({with_null});
  EXPECT_ERROR(ours->commit(), ConflictError, "data/B holds NULLs");
  commit({.intent = Intent::kDelete, .remove_matching = where("p = 'b'")});
  evolve(require_id);
  EXPECT_EQ(leaves(), "1:id:long! 2:p:string");
}

TEST_F(LayoutTest, UnionByNameAddsAndWidensButNeverNarrows) {
  create_nested();
  const Type point = types::struct_of(
      {{.name = "X", .type = types::int64()}, {.name = "y", .type = types::int32(), .required = true}});
  const Schema other = {.fields = {{.name = "note", .type = types::string(), .required = true},
                                   {.name = "ID", .type = types::int64()},
                                   {.name = "day", .type = types::unknown()},
                                   {.name = "price", .type = types::decimal(4, 2)},
                                   {.name = "points", .type = types::list_of(point)}}};
  for (int i = 0; i < 2; ++i) evolve([&](SchemaEditor& schema) { schema.unite(other); });
  EXPECT_EQ(leaves(),
            "1:id:long! 2:day:date 3:price:decimal(9, 2) 7:points.element.x:long 13:points.element.y:int "
            "10:by.key.x:int 11:by.value.x:int 12:note:string");
  EXPECT_EQ(dir_.files(".json").size(), 2);
}

TEST_F(LayoutTest, TheNameMappingAndColumnPropertiesFollowTheSchema) {
  create({{"schema.name-mapping.default", R"([{"field-id":1,"names":["id"]},{"field-id":2,"names":["p"]}])"},
          {"write.metadata.metrics.column.id", "full"}});
  evolve([](SchemaEditor& schema) {
    schema.rename("id", "key");
    schema.add("id", {.type = types::string()});
    schema.add("tags", {.type = types::list_of(types::string())});
  });
  const Properties properties = load().metadata->properties;
  const NameMapping mapping = parse_name_mapping(properties.at("schema.name-mapping.default"));
  EXPECT_EQ(find_mapped_field(mapping, "id")->field_id, 1);
  EXPECT_EQ(find_mapped_field(mapping, "key")->field_id, 1);
  EXPECT_EQ(find_mapped_field(mapping, "tags")->fields.at(0).field_id, 5);
  EXPECT_EQ(properties.at("write.metadata.metrics.column.key"), "full");
  EXPECT_FALSE(properties.contains("write.metadata.metrics.column.id"));
}

TEST_F(LayoutTest, PartitionFieldsKeepTheirIdsAcrossSpecs) {
  create();
  repartition([](SpecEditor& spec) {
    spec.remove("p");
    spec.add(PartitionTerm::parse("bucket(4, id)"));
  });
  EXPECT_EQ(spec(), "1 1001:id_bucket_4:bucket[4]");
  repartition([](SpecEditor& spec) {
    spec.add({"p"});
    spec.rename("id_bucket_4", "shard");
  });
  EXPECT_EQ(spec(), "2 1001:shard:bucket[4] 1000:p:identity");
  EXPECT_ERROR(repartition([](SpecEditor& spec) { spec.add({.column = "p", .name = "q"}); }),
               InvalidInputError, "twice");
  EXPECT_ERROR(repartition([](SpecEditor& spec) { spec.remove(PartitionTerm::parse("bucket(8, id)")); }),
               InvalidInputError, "partitioned by bucket(4, id) as shard, p");
  repartition([](SpecEditor& spec) { spec.remove(PartitionTerm::parse("bucket(4, id)")); });
  EXPECT_EQ(spec(), "0 1000:p:identity");
}

TEST_F(LayoutTest, Version1KeepsADroppedPartitionFieldAsVoid) {
  create({{"format-version", "1"}});
  repartition([](SpecEditor& spec) {
    spec.remove("p");
    spec.add({"id"});
  });
  EXPECT_EQ(spec(), "1 1000:p:void 1001:id:identity");
  repartition([](SpecEditor& spec) { spec.add({"p"}); });
  EXPECT_EQ(spec(), "2 1000:p_1000:void 1001:id:identity 1002:p:identity");
}

TEST_F(LayoutTest, FilesOfASpecWhoseColumnWasDroppedCanStillBeRemoved) {
  create();
  append({data("A", "a"), data("B", "b", 10, 19)});
  repartition([](SpecEditor& spec) { spec.remove("p"); });
  evolve([](SchemaEditor& schema) { schema.remove("p"); });
  commit({.intent = Intent::kDelete, .remove_matching = where("id < 10")});
  EXPECT_EQ(contents(), "B");
  EXPECT_THAT(stored("B").partition, ElementsAre(Value("b")));
}

TEST_F(LayoutTest, SortOrdersAreReusedAndZeroMeansNone) {
  create();
  const auto order_by = [&](const std::vector<SortTerm>& terms) {
    change([&](Transaction& in) { replace_sort_order(in, terms); });
    return load().metadata->default_sort_order_id;
  };
  EXPECT_EQ(order_by({{.column = "id"}}), 1);
  EXPECT_EQ(order_by({{.column = "id", .descending = true}}), 2);
  EXPECT_EQ(order_by({}), 0);
  EXPECT_EQ(order_by({{.column = "id"}}), 1);
}

TEST_F(LayoutTest, ReplacingATableKeepsIdsByNameAndItsHistory) {
  create({{"kept", "yes"}});
  const TableState before = load();
  append({data("A")});
  change([](Transaction& in) { create_ref(in, {RefKind::kTag, "old"}); });
  const auto replacing =
      Transaction::replace(catalog_, "t",
                           {.schema = {.fields = {{.name = "p", .type = types::string()},
                                                  {.name = "extra", .type = types::int32()},
                                                  {.name = "id", .type = types::string()}}},
                            .partition_by = {{"p"}}});
  replacing->apply({.added_files = {data("N")}});
  append({data("meanwhile")});
  replacing->commit();
  EXPECT_EQ(leaves(), "2:p:string 3:extra:int 4:id:string");
  EXPECT_EQ(spec(), "0 1000:p:identity");
  EXPECT_EQ(contents(), "N");
  EXPECT_EQ(contents("old"), "A");
  EXPECT_EQ(head().parent_snapshot_id, std::nullopt);
  EXPECT_EQ(load().metadata->table_uuid, before.metadata->table_uuid);
  EXPECT_THAT(load().metadata->properties, testing::Contains(Pair("kept", "yes")));
}

TEST_F(LayoutTest, ReplacingATableNeverReusesTheIdOfADroppedColumn) {
  create();
  evolve([](SchemaEditor& schema) { schema.add("extra", {.type = types::int32()}); });
  evolve([](SchemaEditor& schema) { schema.remove("extra"); });
  const Schema columns = {
      .fields = {{.name = "p", .type = types::string()}, {.name = "extra", .type = types::int32()}}};
  Transaction::replace(catalog_, "t", {.schema = columns})->commit();
  EXPECT_EQ(leaves(), "2:p:string 4:extra:int");
}

TEST_F(LayoutTest, RowsDoNotLandWithoutANestedFieldThatIsNewAndRequired) {
  create();
  evolve([](SchemaEditor& schema) {
    schema.add("s", {.type = types::struct_of({{.name = "x", .type = types::int32()}})});
  });
  const auto ours = begin();
  ours->apply({.added_files = {data("A")}});
  evolve([](SchemaEditor& schema) {
    schema.add("s.y", {.type = types::int32()});
    schema.set_required("s.y", true);
  });
  EXPECT_ERROR(ours->commit(), ConflictError, "s.y became required");
}

TEST_F(LayoutTest, ADefaultThatCouldNotBeReadBackIsRefused) {
  create({{"format-version", "3"}});
  const auto add = [&](const Type& type, const Value& value) {
    evolve([&](SchemaEditor& schema) { schema.add("n", {.type = type, .write_default = value}); });
  };
  const Value one_text(Value::List{Value("1970-01-03")});
  EXPECT_THROW(add(types::date(), int64_t{1} << 40), InvalidInputError);
  EXPECT_THROW(add(types::time(), 86'400'000'000), InvalidInputError);
  EXPECT_THROW(add(types::time(), -1), InvalidInputError);
  EXPECT_THROW(add(types::list_of(types::int32()), one_text), InvalidInputError);
  EXPECT_THROW(add(types::map_of(types::string(), types::int32()), one_text), InvalidInputError);
  add(types::list_of(types::date()), one_text);
  EXPECT_THAT(load().metadata->schema().find("n")->write_default.as_list(), ElementsAre(Value(2)));
}

TEST_F(LayoutTest, AWriteDefaultAloneNeedsVersion3Too) {
  create();
  const Field field = {.name = "n", .type = types::int32(), .write_default = 1};
  EXPECT_ERROR(evolve([&](SchemaEditor& schema) { schema.add("n", field); }), InvalidInputError, "version 3");
  const TableDefinition with_default = {.schema = {.fields = {field}}};
  EXPECT_ERROR(create_as("u", with_default), InvalidInputError, "version 3");
}

TEST_F(LayoutTest, ReplacingATableConflictsWithASchemaChangeThatAddsNoColumn) {
  create();
  const auto replacing = Transaction::replace(catalog_, "t", definition());
  evolve([](SchemaEditor& schema) { schema.rename("id", "key"); });
  EXPECT_ERROR(replacing->commit(), ConflictError, "changed the table's columns");
}

TEST_F(LayoutTest, OrcBloomFilterColumnsFollowTheSchema) {
  const std::string key = "write.orc.bloom.filter.columns";
  create({{key, "p, id"}});
  evolve([](SchemaEditor& schema) { schema.rename("id", "key"); });
  EXPECT_EQ(load().metadata->properties.at(key), "p,key");
  evolve([](SchemaEditor& schema) { schema.remove("key"); });
  EXPECT_EQ(load().metadata->properties.at(key), "p");
}

TEST_F(LayoutTest, AnOrcCodecThatCannotBeWrittenIsRefusedWhenItIsSet) {
  for (const char* codec : {"lzo", "brotli"}) {
    const Properties properties = {{"write.orc.compression-codec", codec}};
    EXPECT_ERROR(create(properties), InvalidInputError, "write.orc.compression-codec");
  }
}

}  // namespace
}  // namespace bergy::table
