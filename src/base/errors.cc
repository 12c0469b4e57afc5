#include "base/errors.h"

#include <new>
#include <string>

#include "base/master_key_error.h"
#include "base/redaction.h"
#include "bergy/error.h"

bergy::Error::Error(const std::string& message) : std::runtime_error(without_passwords(message)) {}

namespace bergy {
namespace {

template <typename... Kinds>
void throw_if_one_of(const std::exception& error, const std::string& message) {
  ((dynamic_cast<const Kinds*>(&error) != nullptr ? throw Kinds(message) : void()), ...);
}

}  // namespace

void rethrow_with_context(std::string_view context) {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    const std::string message = std::string(context) + ": " + error.what();
    throw_if_one_of<InvalidInputError, NotFoundError, AlreadyExistsError, UnsupportedError, CorruptFileError,
                    MasterKeyError, IoError, ConflictError, CommitUnknownError, CancelledError, Error>(
        error, message);
    throw CorruptFileError(message);
  }
}

}  // namespace bergy
