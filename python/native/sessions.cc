// Gives Python SQL sessions, their statements and their results.
#include <arrow/record_batch.h>

#include "bergy/arrow/io.h"
#include "bergy/arrow/streams.h"
#include "bergy/engine/configuration.h"
#include "native/running_statement.h"
#include "native/streams.h"
#include "sql/dialect/parameters.h"

namespace bergy::python {
namespace {

using Columns = std::vector<std::pair<std::string, std::string>>;
using StatementPtr = std::shared_ptr<RunningStatement>;

/// A SQL session, and its last statement, whose rows may still be streaming. The Python half lets one thread
/// use it at a time, and closes it when no one wants those rows any more.
class Session {
 public:
  Session(const Catalog& first, const std::map<std::string, Catalog>& attached, int64_t memory_limit,
          int threads) {
    sql::SessionOptions options{.memory_limit = memory_limit, .threads = threads};
    for (const auto& [name, settings] : CatalogConfiguration::load().catalogs)
      options.catalogs[name] = [settings] { return open_catalog(settings); };
    for (const auto& [name, other] : attached) options.catalogs[name] = [other] { return other; };
    session_ = call([&] { return std::make_unique<sql::Session>(first, options); });
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { close(); }

  std::tuple<StreamPtr, Columns, std::string, std::optional<int64_t>> execute(
      const std::string& text, const std::map<std::string, StreamPtr>& tables) {
    std::map<std::string, sql::Input> inputs;
    for (const auto& [name, rows] : tables)
      inputs[name] = {schema_of(*rows->schema()), [rows] { return data::to_batch_stream(rows->open()); },
                      [rows] { return rows->is_used_up(); }};
    settle();
    const Interrupts interrupts;
    last_ = std::make_shared<RunningStatement>(*session_, text, std::move(inputs));
    const RunningStatement::Report report = call([&] { return last_->report(interrupts); }, interrupts);
    Columns columns;
    for (const sql::ResultColumn& column : report.columns) columns.emplace_back(column.name, column.type);
    return {report.schema ? rows_of_last(report.schema) : nullptr, columns, report.message,
            report.rows_changed};
  }

  void announce(const Names& statements) {
    settle();
    std::vector<sql::Statement> script;
    for (const std::string& text : statements) script.push_back({text});
    session_->announce(script);
  }

  bool in_transaction() {
    settle();
    return session_->in_transaction();
  }

  void close() {
    const nb::gil_scoped_release released;
    if (last_) {
      last_->cancel();
      last_->finish({});
    }
    last_.reset();
    session_.reset();
  }

 private:
  void settle() {
    if (!session_) throw InvalidInputError("the connection is closed");
    const Interrupts interrupts;
    const auto finish = [&] {
      last_->finish(interrupts);
      if (interrupts()) throw CancelledError("the statement was cancelled");
    };
    if (last_) call(finish, interrupts);
  }

  /// The stream keeps this session alive, through `owner`, while it is being read.
  StreamPtr rows_of_last(std::shared_ptr<arrow::Schema> schema) {
    const Interrupts interrupts;
    const StatementPtr wanted(last_.get(), [statement = last_, owner = nb::find(*this).release()](auto*) {
      statement->abandon();
      if (!nb::is_alive()) return;
      const nb::gil_scoped_acquire acquired;
      owner.dec_ref();
    });
    return std::make_shared<Stream>(
        data::make_batch_reader(std::move(schema), [wanted, interrupts] { return wanted->next(interrupts); }),
        interrupts);
  }

  std::unique_ptr<sql::Session> session_;
  StatementPtr last_;
};

}  // namespace

void bind_sessions(nb::module_& module) {
  nb::class_<Session>(module, "Session", nb::is_weak_referenceable())
      .def(nb::init<const Catalog&, const std::map<std::string, Catalog>&, int64_t, int>())
      .def("execute", &Session::execute)
      .def("announce", &Session::announce)
      .def("in_transaction", &Session::in_transaction)
      .def("close", &Session::close);

  module.def("split_script", [](const std::string& script) {
    Names statements;
    for (sql::Statement& statement : sql::split_script(script))
      statements.push_back(std::move(statement.text));
    return statements;
  });
  module.def("replace_parameters", [](const std::string& text, nb::handle literal) {
    return sql::replace_parameters(
        text, [&](const std::string& name) { return nb::cast<std::string>(literal(name)); });
  });
  module.def("split_at_only_row", [](const std::string& text) {
    const size_t start = sql::start_of_only_row(text);
    return std::pair(text.substr(0, start), text.substr(start));
  });
  module.def("controls_transaction", [](const std::string& text) { return sql::controls_transaction(text); });
}

}  // namespace bergy::python
