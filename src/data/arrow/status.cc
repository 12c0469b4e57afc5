#include "bergy/arrow/status.h"

#include <exception>
#include <memory>
#include <new>
#include <string>

#include "base/redaction.h"
#include "bergy/error.h"

namespace bergy::data {
namespace {

class ExceptionDetail : public arrow::StatusDetail {
 public:
  explicit ExceptionDetail(std::exception_ptr error) : error_(std::move(error)) {}

  const char* type_id() const override { return "bergy::Error"; }
  std::string ToString() const override { return "raised by bergy"; }
  [[noreturn]] void rethrow() const { std::rethrow_exception(error_); }

 private:
  std::exception_ptr error_;
};

}  // namespace

bool carries_exception(const arrow::Status& status) {
  return dynamic_cast<const ExceptionDetail*>(status.detail().get()) != nullptr;
}

void throw_status(const arrow::Status& status) {
  if (carries_exception(status)) static_cast<const ExceptionDetail&>(*status.detail()).rethrow();
  if (status.IsOutOfMemory()) throw std::bad_alloc();
  if (status.IsIOError()) throw IoError(status.message());
  if (status.IsNotImplemented()) throw UnsupportedError(status.message());
  if (status.IsCancelled()) throw CancelledError(status.message());
  throw InvalidInputError(status.message());
}

arrow::Status current_error_status() {
  auto detail = std::make_shared<ExceptionDetail>(std::current_exception());
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return {arrow::StatusCode::OutOfMemory, "out of memory", detail};
  } catch (const InvalidInputError& error) {
    return {arrow::StatusCode::Invalid, error.what(), detail};
  } catch (const UnsupportedError& error) {
    return {arrow::StatusCode::NotImplemented, error.what(), detail};
  } catch (const CancelledError& error) {
    return {arrow::StatusCode::Cancelled, error.what(), detail};
  } catch (const std::exception& error) {
    return {arrow::StatusCode::IOError, without_passwords(error.what()), detail};
  } catch (...) {
    return {arrow::StatusCode::UnknownError, "unknown error", detail};
  }
}

}  // namespace bergy::data
