// Copies one customer's rows of the table that examples/orders.sql makes into a table of their own, and lists
// them. Run it beside that script's warehouse: customer_orders c-204

#include <bergy/bergy.h>

#include <iostream>

namespace {

// Rows come through Arrow's C interface. Any Arrow library can take them; this needs none.
void print_ids(const bergy::Table& table) {
  bergy::BatchStream rows = table.scan({.columns = {"id"}}).to_arrow();
  for (ArrowArray batch{}; rows.read_next(&batch); batch.release(&batch)) {
    const ArrowArray& column = *batch.children[0];
    const auto* ids = static_cast<const int64_t*>(column.buffers[1]) + column.offset + batch.offset;
    for (int64_t row = 0; row < batch.length; ++row) std::cout << "order " << ids[row] << '\n';
  }
}

void copy_orders_of(const std::string& customer) {
  bergy::Catalog catalog = bergy::open_catalog({.warehouse = "./warehouse"});
  const bergy::Table orders = catalog.load_table("orders");
  const bergy::Scan scan = orders.scan({.filter = bergy::col("customer") == customer});

  bergy::Table copy = catalog.create_table_if_not_exists("customer_orders", {.schema = orders.schema()});
  copy.overwrite(scan.to_arrow());
  print_ids(copy);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    copy_orders_of(argc > 1 ? argv[1] : "c-204");
  } catch (const bergy::Error& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
