#include "reliability/sweep/sweep_fixture.h"

namespace bergy::test {
namespace {

int64_t snapshot_number(const Client& client, size_t index) {
  return client.table().snapshots().at(index).snapshot_id;
}

ViewDefinition view_of(const std::string& sql) {
  return {.schema = {{{.id = 1, .name = "id", .type = types::int64()}}},
          .queries = {{sql, "spark"}},
          .default_namespace = "default"};
}

TEST_P(FaultSweep, Create) {
  sweep({.run = [](Client& client) { client.catalog.create_table("u", definition_with({})); }});
}

TEST_P(FaultSweep, CreateWithRows) {
  sweep({.run = [](Client& client) {
    Transaction transaction = client.catalog.create_table_transaction("u", definition_with({}));
    transaction.append(stream_of(kSecondAppend));
    transaction.commit();
  }});
}

TEST_P(FaultSweep, Replace) {
  sweep({.run =
             [](Client& client) {
               Transaction transaction = client.catalog.replace_table_transaction("t", definition_with({}));
               transaction.append(stream_of({{6, 0, 60}}));
               transaction.commit();
             },
         .rows = "6/0=60"});
}

TEST_P(FaultSweep, Drop) {
  sweep({.run = [](Client& client) { client.catalog.drop_table("t"); }});
}

TEST_P(FaultSweep, Purge) {
  sweep({.run = [](Client& client) { client.catalog.purge_table("t"); }});
}

TEST_F(SqliteFaultSweep, Rename) {
  sweep({.run = [](Client& client) { client.catalog.rename_table("t", "u"); }});
}

TEST_F(SqliteFaultSweep, Register) {
  sweep({.run = [](Client& client) {
    client.catalog.register_table("u", client.table().metadata_location());
  }});
}

TEST_P(FaultSweep, CreateNamespace) {
  sweep({.run = [](Client& client) { client.catalog.create_namespace("sales"); }});
}

TEST_P(FaultSweep, DropNamespace) {
  sweep({.prepare = [](Client& client) { client.catalog.create_namespace("sales"); },
         .run = [](Client& client) { client.catalog.drop_namespace("sales"); }});
}

TEST_F(SqliteFaultSweep, CreateView) {
  sweep({.run = [](Client& client) { client.catalog.create_view("v", view_of("SELECT 1")); }});
}

TEST_F(SqliteFaultSweep, ReplaceView) {
  sweep({.prepare = [](Client& client) { client.catalog.create_view("v", view_of("SELECT 1")); },
         .run = [](Client& client) { client.catalog.replace_view("v", view_of("SELECT 2")); },
         .is_repeatable = true});
}

TEST_P(FaultSweep, EvolveSchema) {
  sweep({.run = [](Client& client) {
    client.table().update_schema().add_column("note", types::string()).require_column("value").commit();
  }});
}

TEST_P(FaultSweep, EvolvePartitioning) {
  sweep({.run = [](Client& client) {
    client.table().update_spec().add_field(PartitionTerm::parse("bucket(4, id)")).commit();
  }});
}

TEST_P(FaultSweep, SetOrderPropertiesAndVersion) {
  sweep({.run = [](Client& client) {
    Transaction transaction = client.table().transaction();
    transaction.replace_sort_order({{.column = "id"}}).set_properties({{"comment", "x"}});
    transaction.upgrade_table_version(3).commit();
  }});
}

TEST_P(FaultSweep, CreateBranchAndTag) {
  sweep({.run = [](Client& client) {
    client.table()
        .manage_snapshots()
        .create_branch("b")
        .create_tag("first", snapshot_number(client, 0))
        .commit();
  }});
}

TEST_P(FaultSweep, RollBack) {
  sweep({.run =
             [](Client& client) {
               client.table().manage_snapshots().rollback_to_snapshot(snapshot_number(client, 0)).commit();
             },
         .rows = to_text(kFirstAppend),
         .is_repeatable = true});
}

TEST_P(FaultSweep, Revert) {
  sweep({.run =
             [](Client& client) {
               client.table().manage_snapshots().revert_snapshot(snapshot_number(client, 1)).commit();
             },
         .rows = to_text(kFirstAppend)});
}

TEST_P(FaultSweep, PublishStagedWrite) {
  sweep({.properties = {{"write.wap.enabled", "true"}},
         .prepare =
             [](Client& client) {
               client.table().append(stream_of({{6, 1, 60}}), {.wap_id = "audit"});
               client.table().delete_rows("part = 0");
             },
         .run = [](Client& client) { client.table().manage_snapshots().publish_changes("audit").commit(); },
         .rows = "3/1=30 6/1=60"});
}

}  // namespace
}  // namespace bergy::test
