#include "adbc/errors.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "base/formatted.h"
#include "bergy/engine/errors.h"

namespace bergy::adbc {
namespace {

struct Failure {
  AdbcStatusCode status;
  /// SQL's own code, by which a caller tells a conflict, which may be retried, from a commit that may have
  /// landed.
  std::string_view sqlstate;
};

template <typename Kind>
bool is_a(const std::exception& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

Failure failure_of(const std::exception& error) {
  if (is_a<StateError>(error)) return {ADBC_STATUS_INVALID_STATE, "HY010"};
  if (is_a<InvalidInputError>(error)) return {ADBC_STATUS_INVALID_ARGUMENT, "42000"};
  if (is_a<NotFoundError>(error)) return {ADBC_STATUS_NOT_FOUND, "42S02"};
  if (is_a<AlreadyExistsError>(error)) return {ADBC_STATUS_ALREADY_EXISTS, "42S01"};
  if (is_a<UnsupportedError>(error)) return {ADBC_STATUS_NOT_IMPLEMENTED, "0A000"};
  if (is_a<CorruptFileError>(error)) return {ADBC_STATUS_INVALID_DATA, "XX001"};
  if (is_a<AccessDeniedError>(error)) return {ADBC_STATUS_UNAUTHORIZED, "28000"};
  if (is_a<IoError>(error)) return {ADBC_STATUS_IO, "58030"};
  if (is_a<ConflictError>(error)) return {ADBC_STATUS_INTEGRITY, "40001"};
  if (is_a<CommitUnknownError>(error)) return {ADBC_STATUS_UNKNOWN, "40003"};
  if (is_a<CancelledError>(error)) return {ADBC_STATUS_CANCELLED, "HY008"};
  return {ADBC_STATUS_INTERNAL, "HY000"};
}

/// It touches only the members of ADBC 1.0, since the caller's struct may end there.
AdbcStatusCode fill(AdbcError* error, const Failure& failure, const char* message) noexcept {
  if (error == nullptr) return failure.status;
  if (error->release != nullptr) error->release(error);
  error->message = strdup(message);
  error->vendor_code = 0;
  std::ranges::copy(failure.sqlstate, error->sqlstate);
  error->release = [](AdbcError* self) {
    std::free(self->message);
    self->message = nullptr;
    self->release = nullptr;
  };
  return failure.status;
}

}  // namespace

void refuse_option(std::string_view key) {
  throw UnsupportedError(formatted("there is no option {} to set", key));
}

void throw_no_such_option(std::string_view key) {
  throw NotFoundError(formatted("there is no option {} to get", key));
}

AdbcStatusCode report_exception(AdbcError* error) noexcept {
  try {
    throw;
  } catch (const std::exception& thrown) {
    return fill(error, failure_of(thrown), thrown.what());
  } catch (...) {
    return fill(error, {ADBC_STATUS_INTERNAL, "HY000"}, "an unknown error");
  }
}

}  // namespace bergy::adbc
