#include "sql/errors.h"

#include <array>

#include "base/formatted.h"
#include "base/master_key_error.h"
#include "base/text.h"
#include "sql/wording.h"

namespace bergy::sql {
namespace {

constexpr const char* kTypeKey = "bergy_error";

struct ErrorType {
  bool (*matches)(const Error* error);
  void (*raise)(const std::string& message);
};

template <typename... Types>
constexpr std::array<ErrorType, sizeof...(Types)> error_types() {
  return {ErrorType{[](const Error* error) { return dynamic_cast<const Types*>(error) != nullptr; },
                    [](const std::string& message) { throw Types(message); }}...};
}

constexpr auto kErrorTypes =
    error_types<InvalidInputError, NotFoundError, AlreadyExistsError, UnsupportedError, CorruptFileError,
                MasterKeyError, IoError, ConflictError, CommitUnknownError, CancelledError, Error>();

/// DuckDB carries a message as JSON, which must be UTF-8; paths and damaged files' contents need not be.
std::string printable(std::string message) {
  if (is_valid_utf8(message)) return message;
  for (char& c : message) {
    if (static_cast<uint8_t>(c) >= 0x80) c = '?';
  }
  return message;
}

}  // namespace

duckdb::Exception to_duckdb(const Error& error) {
  size_t index = 0;
  while (!kErrorTypes[index].matches(&error)) ++index;
  // Not one of the types that TRY(...) swallows.
  return {{{kTypeKey, std::to_string(index)}}, duckdb::ExceptionType::EXECUTOR, printable(error.what())};
}

bool is_ours(const duckdb::ErrorData& error) { return error.ExtraInfo().contains(kTypeKey); }

void throw_error(const duckdb::ErrorData& error) {
  if (is_ours(error)) {
    const ErrorType& type = kErrorTypes.at(std::stoul(error.ExtraInfo().at(kTypeKey)));
    type.raise(error.RawMessage().substr(0, error.RawMessage().find("\n\nLINE ")));
  }
  const std::string message = reworded(error);
  switch (error.Type()) {
    case duckdb::ExceptionType::INTERRUPT: throw CancelledError("the statement was cancelled");
    case duckdb::ExceptionType::NOT_IMPLEMENTED: throw UnsupportedError(message);
    case duckdb::ExceptionType::IO: throw IoError(message);
    case duckdb::ExceptionType::CATALOG:
      if (message.find("already exists") != std::string::npos) throw AlreadyExistsError(message);
      throw NotFoundError(message);
    case duckdb::ExceptionType::OUT_OF_MEMORY: throw Error(formatted("out of memory: {}", message));
    case duckdb::ExceptionType::INTERNAL:
    case duckdb::ExceptionType::FATAL:
    case duckdb::ExceptionType::INVALID: throw Error(message);
    default: throw InvalidInputError(message);
  }
}

}  // namespace bergy::sql
