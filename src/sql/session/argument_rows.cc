#include "sql/session/argument_rows.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "bergy/arrow/conform.h"
#include "bergy/arrow/io.h"
#include "bergy/arrow/streams.h"
#include "bergy/arrow/values.h"

namespace bergy::sql {

ArgumentReader::ArgumentReader(const ArgumentRows& rows)
    : listed_(std::get_if<std::vector<ArgumentList>>(&rows)), columns_(std::get_if<ArgumentColumns>(&rows)) {
  if (columns_ != nullptr) batches_ = data::to_reader(columns_->rows.open());
}

bool ArgumentReader::at_end() {
  if (listed_ != nullptr) return position_ == std::ssize(*listed_);
  while (batches_ && (!batch_ || position_ == batch_->num_rows())) {
    const data::BatchPtr given = data::next_batch(*batches_);
    batch_ = given ? data::conform(*given, columns_->rows.schema) : nullptr;
    position_ = 0;
    if (!given) batches_.reset();
  }
  return !batch_;
}

ArgumentList ArgumentReader::next() {
  const int64_t row = position_++;
  if (listed_ != nullptr) return (*listed_)[row];
  ArgumentList arguments;
  for (const std::vector<size_t>& columns : columns_->columns_of) {
    TypedValue& typed = arguments.emplace_back().typed;
    for (const size_t column : columns) {
      const Type& type = columns_->rows.schema.fields[column].type;
      Value value = data::value_at(*batch_->column(static_cast<int>(column)), row, type);
      if (columns.size() == 1 || !value.is_null()) typed = {type, std::move(value)};
    }
  }
  return arguments;
}

}  // namespace bergy::sql
