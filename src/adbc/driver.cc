// ADBC's C functions, which a program may call directly, and the table of them that a driver manager loads.
#include <arrow-adbc/adbc.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>

#include <cstring>
#include <utility>

#include "adbc/errors.h"
#include "adbc/listings.h"
#include "adbc/statement.h"
#include "base/formatted.h"
#include "base/text.h"
#include "bergy/arrow/io.h"
#include "bergy/arrow/status.h"
#include "bergy/arrow/streams.h"

namespace bergy::adbc {
namespace {

template <typename Object, typename Handle>
Object& held_by(Handle* handle) {
  if (handle == nullptr || handle->private_data == nullptr)
    throw StateError("the handle has not been created, or has been released");
  return *static_cast<Object*>(handle->private_data);
}

Database& object_of(AdbcDatabase* handle) { return held_by<Database>(handle); }
Connection& object_of(AdbcConnection* handle) { return held_by<Connection>(handle); }
Statement& object_of(AdbcStatement* handle) { return held_by<Statement>(handle); }

template <typename Pointee>
Pointee* required(Pointee* argument) {
  if (argument == nullptr) throw InvalidInputError("a required argument is NULL");
  return argument;
}

std::optional<std::string> text_or_nothing(const char* text) {
  return text == nullptr ? std::nullopt : std::optional<std::string>(text);
}

void hand_over(BatchStream rows, ArrowArrayStream* out) { *required(out) = std::exchange(*rows.get(), {}); }

template <typename Handle>
AdbcStatusCode release_handle(Handle* handle, AdbcError* error) {
  return reporting(error, [&] {
    delete &object_of(handle);
    handle->private_data = nullptr;
  });
}

template <typename Handle>
AdbcStatusCode set_text(Handle* handle, const char* key, const char* value, AdbcError* error) {
  return reporting(error,
                   [&] { object_of(handle).set_option(required(key), value == nullptr ? "" : value); });
}

template <typename Handle>
AdbcStatusCode get_text(Handle* handle, const char* key, char* out, size_t* length, AdbcError* error) {
  return reporting(error, [&] {
    const std::string value = object_of(handle).option(required(key));
    if (std::exchange(*required(length), value.size() + 1) > value.size())
      std::memcpy(required(out), value.c_str(), value.size() + 1);
  });
}

template <typename Handle>
AdbcStatusCode get_number(Handle* handle, const char* key, int64_t* out, AdbcError* error) {
  return reporting(error, [&] {
    const std::optional<int64_t> number = parse_integer(object_of(handle).option(required(key)));
    if (!number) throw_no_such_option(key);
    *required(out) = *number;
  });
}

AdbcStatusCode refuse_setting(const char* key, AdbcError* error) {
  return reporting(error, [&] { refuse_option(required(key)); });
}

AdbcStatusCode refuse_getting(const char* key, AdbcError* error) {
  return reporting(error, [&] { throw_no_such_option(required(key)); });
}

AdbcStatusCode refuse_call(std::string_view what, AdbcError* error) {
  return reporting(error, [&] { throw UnsupportedError(formatted("the driver does not support {}", what)); });
}

AdbcStatusCode cancelling(AdbcError* error, const std::function<bool()>& cancel) {
  return reporting(error, [&] {
    if (!cancel()) throw StateError("no statement is running");
  });
}

}  // namespace
}  // namespace bergy::adbc

using namespace bergy;
using namespace bergy::adbc;

// The three kinds of handle have the same nine functions. No option is bytes or a fraction.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define BERGY_HANDLE_FUNCTIONS(Handle)                                                                  \
  AdbcStatusCode Handle##Release(struct Handle* handle, AdbcError* error) {                             \
    return release_handle(handle, error);                                                               \
  }                                                                                                     \
  AdbcStatusCode Handle##SetOption(struct Handle* handle, const char* key, const char* value,           \
                                   AdbcError* error) {                                                  \
    return set_text(handle, key, value, error);                                                         \
  }                                                                                                     \
  AdbcStatusCode Handle##SetOptionInt(struct Handle* handle, const char* key, int64_t value,            \
                                      AdbcError* error) {                                               \
    return set_text(handle, key, std::to_string(value).c_str(), error);                                 \
  }                                                                                                     \
  AdbcStatusCode Handle##SetOptionBytes(struct Handle*, const char* key, const uint8_t*, size_t,        \
                                        AdbcError* error) {                                             \
    return refuse_setting(key, error);                                                                  \
  }                                                                                                     \
  AdbcStatusCode Handle##SetOptionDouble(struct Handle*, const char* key, double, AdbcError* error) {   \
    return refuse_setting(key, error);                                                                  \
  }                                                                                                     \
  AdbcStatusCode Handle##GetOption(struct Handle* handle, const char* key, char* value, size_t* length, \
                                   AdbcError* error) {                                                  \
    return get_text(handle, key, value, length, error);                                                 \
  }                                                                                                     \
  AdbcStatusCode Handle##GetOptionInt(struct Handle* handle, const char* key, int64_t* value,           \
                                      AdbcError* error) {                                               \
    return get_number(handle, key, value, error);                                                       \
  }                                                                                                     \
  AdbcStatusCode Handle##GetOptionBytes(struct Handle*, const char* key, uint8_t*, size_t*,             \
                                        AdbcError* error) {                                             \
    return refuse_getting(key, error);                                                                  \
  }                                                                                                     \
  AdbcStatusCode Handle##GetOptionDouble(struct Handle*, const char* key, double*, AdbcError* error) {  \
    return refuse_getting(key, error);                                                                  \
  }
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {

BERGY_HANDLE_FUNCTIONS(AdbcDatabase)
BERGY_HANDLE_FUNCTIONS(AdbcConnection)
BERGY_HANDLE_FUNCTIONS(AdbcStatement)

int AdbcErrorGetDetailCount(const AdbcError* /*error*/) { return 0; }

AdbcErrorDetail AdbcErrorGetDetail(const AdbcError* /*error*/, int /*index*/) { return {}; }

/// A stream's error is its `get_last_error`.
const AdbcError* AdbcErrorFromArrayStream(ArrowArrayStream* /*stream*/, AdbcStatusCode* /*status*/) {
  return nullptr;
}

AdbcStatusCode AdbcDatabaseNew(AdbcDatabase* database, AdbcError* error) {
  return reporting(error, [&] { required(database)->private_data = new Database; });
}

AdbcStatusCode AdbcDatabaseInit(AdbcDatabase* database, AdbcError* error) {
  return reporting(error, [&] { object_of(database).open(); });
}

AdbcStatusCode AdbcConnectionNew(AdbcConnection* connection, AdbcError* error) {
  return reporting(error, [&] { required(connection)->private_data = new Connection; });
}

AdbcStatusCode AdbcConnectionInit(AdbcConnection* connection, AdbcDatabase* database, AdbcError* error) {
  return reporting(error, [&] { object_of(connection).open(object_of(database)); });
}

AdbcStatusCode AdbcConnectionCommit(AdbcConnection* connection, AdbcError* error) {
  return reporting(error, [&] { object_of(connection).end_transaction("COMMIT"); });
}

AdbcStatusCode AdbcConnectionRollback(AdbcConnection* connection, AdbcError* error) {
  return reporting(error, [&] { object_of(connection).end_transaction("ROLLBACK"); });
}

AdbcStatusCode AdbcConnectionCancel(AdbcConnection* connection, AdbcError* error) {
  return cancelling(error, [&] { return object_of(connection).client().cancel(); });
}

AdbcStatusCode AdbcConnectionGetInfo(AdbcConnection* /*connection*/, const uint32_t* info_codes,
                                     size_t info_codes_length, ArrowArrayStream* out, AdbcError* error) {
  return reporting(error, [&] {
    const auto codes =
        info_codes == nullptr ? std::nullopt : std::optional(std::span(info_codes, info_codes_length));
    hand_over(data::to_batch_stream(list_info(codes)), out);
  });
}

AdbcStatusCode AdbcConnectionGetTableTypes(AdbcConnection* /*connection*/, ArrowArrayStream* out,
                                           AdbcError* error) {
  return reporting(error, [&] { hand_over(data::to_batch_stream(list_table_types()), out); });
}

AdbcStatusCode AdbcConnectionGetObjects(AdbcConnection* connection, int depth, const char* catalog,
                                        const char* db_schema, const char* table_name,
                                        const char** table_type, const char* column_name,
                                        ArrowArrayStream* out, AdbcError* error) {
  return reporting(error, [&] {
    ObjectSearch search{
        depth,        text_or_nothing(catalog),    text_or_nothing(db_schema), text_or_nothing(table_name),
        std::nullopt, text_or_nothing(column_name)};
    if (table_type != nullptr) {
      search.table_types.emplace();
      for (; *table_type != nullptr; ++table_type) search.table_types->emplace_back(*table_type);
    }
    hand_over(data::to_batch_stream(list_objects(object_of(connection).session(), search)), out);
  });
}

AdbcStatusCode AdbcConnectionGetTableSchema(AdbcConnection* connection, const char* catalog,
                                            const char* db_schema, const char* table_name,
                                            ArrowSchema* schema, AdbcError* error) {
  return reporting(error, [&] {
    Connection& open = object_of(connection);
    const sql::Name name = open.name_of({text_or_nothing(catalog).value_or(""),
                                         text_or_nothing(db_schema).value_or(""), required(table_name)});
    const auto report = open.run(formatted("FROM {} LIMIT 0", to_sql(name)));
    data::check(arrow::ExportSchema(*report.schema, required(schema)));
  });
}

AdbcStatusCode AdbcConnectionGetStatistics(AdbcConnection*, const char*, const char*, const char*, char,
                                           ArrowArrayStream*, AdbcError* error) {
  return refuse_call("statistics; query a table's metadata tables instead", error);
}

AdbcStatusCode AdbcConnectionGetStatisticNames(AdbcConnection*, ArrowArrayStream*, AdbcError* error) {
  return refuse_call("statistics; query a table's metadata tables instead", error);
}

AdbcStatusCode AdbcConnectionReadPartition(AdbcConnection*, const uint8_t*, size_t, ArrowArrayStream*,
                                           AdbcError* error) {
  return refuse_call("partitioned results", error);
}

AdbcStatusCode AdbcStatementNew(AdbcConnection* connection, AdbcStatement* statement, AdbcError* error) {
  return reporting(error, [&] {
    object_of(connection).client();  // For its error, if the connection is not initialised.
    required(statement)->private_data = new Statement(object_of(connection));
  });
}

AdbcStatusCode AdbcStatementSetSqlQuery(AdbcStatement* statement, const char* query, AdbcError* error) {
  return reporting(error, [&] { object_of(statement).set_query(required(query)); });
}

AdbcStatusCode AdbcStatementSetSubstraitPlan(AdbcStatement*, const uint8_t*, size_t, AdbcError* error) {
  return refuse_call("Substrait", error);
}

AdbcStatusCode AdbcStatementPrepare(AdbcStatement* statement, AdbcError* error) {
  return reporting(error, [&] { object_of(statement).prepare(); });
}

AdbcStatusCode AdbcStatementGetParameterSchema(AdbcStatement* statement, ArrowSchema* schema,
                                               AdbcError* error) {
  return reporting(error, [&] {
    data::check(arrow::ExportSchema(*object_of(statement).parameter_schema(), required(schema)));
  });
}

AdbcStatusCode AdbcStatementBind(AdbcStatement* statement, ArrowArray* values, ArrowSchema* schema,
                                 AdbcError* error) {
  return reporting(error, [&] {
    object_of(statement).bind(nullptr);  // If this call fails, the values before must not run again.
    const auto layout = data::import_schema(required(schema));
    object_of(statement).bind(
        std::make_shared<BoundRows>(data::unwrap(arrow::ImportRecordBatch(required(values), layout))));
  });
}

AdbcStatusCode AdbcStatementBindStream(AdbcStatement* statement, ArrowArrayStream* stream, AdbcError* error) {
  return reporting(error, [&] {
    object_of(statement).bind(nullptr);
    object_of(statement).bind(std::make_shared<BoundRows>(data::to_reader(BatchStream(required(stream)))));
  });
}

AdbcStatusCode AdbcStatementExecuteQuery(AdbcStatement* statement, ArrowArrayStream* out,
                                         int64_t* rows_affected, AdbcError* error) {
  return reporting(error, [&] {
    const Statement::Executed executed = object_of(statement).execute();
    if (rows_affected != nullptr) *rows_affected = executed.rows_affected;
    if (out != nullptr) return hand_over(data::to_batch_stream(executed.rows), out);
    while (data::next_batch(*executed.rows)) continue;
  });
}

AdbcStatusCode AdbcStatementExecuteSchema(AdbcStatement* statement, ArrowSchema* schema, AdbcError* error) {
  return reporting(error, [&] {
    data::check(arrow::ExportSchema(*object_of(statement).result_schema(), required(schema)));
  });
}

AdbcStatusCode AdbcStatementExecutePartitions(AdbcStatement*, ArrowSchema*, AdbcPartitions*, int64_t*,
                                              AdbcError* error) {
  return refuse_call("partitioned results", error);
}

AdbcStatusCode AdbcStatementCancel(AdbcStatement* statement, AdbcError* error) {
  return cancelling(error, [&] { return object_of(statement).cancel(); });
}

AdbcStatusCode AdbcDriverInit(int version, void* driver, AdbcError* error) {
  if (version != ADBC_VERSION_1_0_0 && version != ADBC_VERSION_1_1_0)
    return refuse_call("this version of ADBC", error);
  AdbcDriver all{};
  all.release = [](AdbcDriver* self, AdbcError*) -> AdbcStatusCode {
    self->release = nullptr;
    return ADBC_STATUS_OK;
  };
  all.ConnectionCancel = AdbcConnectionCancel;
  all.ConnectionCommit = AdbcConnectionCommit;
  all.ConnectionGetInfo = AdbcConnectionGetInfo;
  all.ConnectionGetObjects = AdbcConnectionGetObjects;
  all.ConnectionGetOption = AdbcConnectionGetOption;
  all.ConnectionGetOptionBytes = AdbcConnectionGetOptionBytes;
  all.ConnectionGetOptionDouble = AdbcConnectionGetOptionDouble;
  all.ConnectionGetOptionInt = AdbcConnectionGetOptionInt;
  all.ConnectionGetStatisticNames = AdbcConnectionGetStatisticNames;
  all.ConnectionGetStatistics = AdbcConnectionGetStatistics;
  all.ConnectionGetTableSchema = AdbcConnectionGetTableSchema;
  all.ConnectionGetTableTypes = AdbcConnectionGetTableTypes;
  all.ConnectionInit = AdbcConnectionInit;
  all.ConnectionNew = AdbcConnectionNew;
  all.ConnectionReadPartition = AdbcConnectionReadPartition;
  all.ConnectionRelease = AdbcConnectionRelease;
  all.ConnectionRollback = AdbcConnectionRollback;
  all.ConnectionSetOption = AdbcConnectionSetOption;
  all.ConnectionSetOptionBytes = AdbcConnectionSetOptionBytes;
  all.ConnectionSetOptionDouble = AdbcConnectionSetOptionDouble;
  all.ConnectionSetOptionInt = AdbcConnectionSetOptionInt;
  all.DatabaseGetOption = AdbcDatabaseGetOption;
  all.DatabaseGetOptionBytes = AdbcDatabaseGetOptionBytes;
  all.DatabaseGetOptionDouble = AdbcDatabaseGetOptionDouble;
  all.DatabaseGetOptionInt = AdbcDatabaseGetOptionInt;
  all.DatabaseInit = AdbcDatabaseInit;
  all.DatabaseNew = AdbcDatabaseNew;
  all.DatabaseRelease = AdbcDatabaseRelease;
  all.DatabaseSetOption = AdbcDatabaseSetOption;
  all.DatabaseSetOptionBytes = AdbcDatabaseSetOptionBytes;
  all.DatabaseSetOptionDouble = AdbcDatabaseSetOptionDouble;
  all.DatabaseSetOptionInt = AdbcDatabaseSetOptionInt;
  all.ErrorFromArrayStream = AdbcErrorFromArrayStream;
  all.ErrorGetDetail = AdbcErrorGetDetail;
  all.ErrorGetDetailCount = AdbcErrorGetDetailCount;
  all.StatementBind = AdbcStatementBind;
  all.StatementBindStream = AdbcStatementBindStream;
  all.StatementCancel = AdbcStatementCancel;
  all.StatementExecutePartitions = AdbcStatementExecutePartitions;
  all.StatementExecuteQuery = AdbcStatementExecuteQuery;
  all.StatementExecuteSchema = AdbcStatementExecuteSchema;
  all.StatementGetOption = AdbcStatementGetOption;
  all.StatementGetOptionBytes = AdbcStatementGetOptionBytes;
  all.StatementGetOptionDouble = AdbcStatementGetOptionDouble;
  all.StatementGetOptionInt = AdbcStatementGetOptionInt;
  all.StatementGetParameterSchema = AdbcStatementGetParameterSchema;
  all.StatementNew = AdbcStatementNew;
  all.StatementPrepare = AdbcStatementPrepare;
  all.StatementRelease = AdbcStatementRelease;
  all.StatementSetOption = AdbcStatementSetOption;
  all.StatementSetOptionBytes = AdbcStatementSetOptionBytes;
  all.StatementSetOptionDouble = AdbcStatementSetOptionDouble;
  all.StatementSetOptionInt = AdbcStatementSetOptionInt;
  all.StatementSetSqlQuery = AdbcStatementSetSqlQuery;
  all.StatementSetSubstraitPlan = AdbcStatementSetSubstraitPlan;
  return reporting(error, [&] {
    std::memcpy(required(driver), &all,
                version == ADBC_VERSION_1_0_0 ? ADBC_DRIVER_1_0_0_SIZE : ADBC_DRIVER_1_1_0_SIZE);
  });
}

/// The name that a driver manager derives from the library's.
AdbcStatusCode AdbcDriverBergyInit(int version, void* driver, AdbcError* error) {
  return AdbcDriverInit(version, driver, error);
}

}  // extern "C"
