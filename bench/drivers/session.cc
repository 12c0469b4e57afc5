// bench_session WAREHOUSE: runs each line of its input as a SQL statement, in one session. Prints their rows.

#include <iostream>
#include <string>

#include "sql/session/session.h"
#include "stopwatch.h"

namespace {

class RowPrinter : public bergy::sql::ResultHandler {
 public:
  void begin(const std::vector<bergy::sql::ResultColumn>&) override {}
  void plan(const std::string& text) override { std::cout << text << '\n'; }
  void rows(std::vector<bergy::sql::Row> rows) override {
    for (const bergy::sql::Row& row : rows) {
      for (size_t i = 0; i < row.size(); ++i) std::cout << (i ? "\t" : "") << row[i].value_or("NULL");
      std::cout << '\n';
    }
  }
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  bergy::sql::Session session(bergy::open_catalog({.warehouse = argv[1]}));
  RowPrinter printer;
  for (std::string line; std::getline(std::cin, line);) {
    bergy::bench::Stopwatch stopwatch;
    session.execute({.text = line}, printer);
    stopwatch.stop();
    stopwatch.print();
  }
}
