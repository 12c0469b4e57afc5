#include "data/write/variants/shredding_encoder.h"

#include <algorithm>

#include "base/runtime/parallel.h"
#include "data/write/variants/shredder.h"
#include "table/properties.h"

namespace bergy::data {
namespace {

constexpr int64_t kUsualSampleRows = 4096;
constexpr int64_t kMostBytesHeld = 16 << 20;
/// One thread shreds so many at a time.
constexpr int64_t kRowsInAPiece = 16384;

bool is_variant_column(const Field& field) { return field.type.kind() == TypeKind::kVariant; }

class ShreddingEncoder final : public FileEncoder {
 public:
  ShreddingEncoder(const Schema& schema, Shredding shredding, StartShredded start)
      : schema_(schema), shredding_(shredding), start_(std::move(start)) {}

  bool takes(const arrow::RecordBatch& batch) const override {
    for (int index = 0; const Field& field : schema_.fields) {
      const ArrayPtr column = batch.column(index++);
      if (layouts_.contains(field.id) && !may_shred(*column)) return false;
    }
    return true;
  }

  void write(const arrow::RecordBatch& batch, const ForEach& for_each) override {
    if (file_) return write_shredded(batch, for_each);
    held_.push_back(batch.Slice(0));
    held_rows_ += batch.num_rows();
    held_bytes_ += bytes_of(batch);
    if (held_rows_ >= shredding_.sample_rows || held_bytes_ >= kMostBytesHeld) begin(for_each);
  }

  int64_t pending_bytes() const override { return file_ ? file_->pending_bytes() : held_bytes_; }
  int64_t buffered_bytes() const override { return file_ ? file_->buffered_bytes() : held_bytes_; }

  void flush() override {
    if (!file_) {
      begin([](size_t count, const std::function<void(size_t)>& work) {
        for (size_t index = 0; index < count; ++index) work(index);
      });
    }
    file_->flush();
  }

  EncodedFile finish() override {
    flush();
    EncodedFile result = file_->finish();
    for (auto& [id, extremes] : extremes_) result.columns[id].shredded = std::move(extremes);
    return result;
  }

  bool finds_extremes() const override { return true; }

 private:
  struct Piece {
    BatchPtr rows;
    std::map<int32_t, VariantExtremes> extremes;
  };

  bool may_shred(const arrow::Array& variants) const {
    return !shredding_.avoids_nulls || variants.null_count() == 0;
  }

  void begin(const ForEach& for_each) {
    const BatchPtr rows = held_.empty() ? batch_of(schema_, {}) : concatenate(std::exchange(held_, {}));
    for (int index = 0; const Field& field : schema_.fields) {
      const ArrayPtr column = rows->column(index++);
      if (!is_variant_column(field) || !may_shred(*column)) continue;
      VariantLayout layout =
          infer_layout(static_cast<const arrow::StructArray&>(*column), shredding_.sample_rows);
      if (layout.is_shredded()) layouts_.emplace(field.id, std::move(layout));
    }
    if (layouts_.empty()) file_ = start_(layouts_, *rows);
    write_shredded(*rows, for_each);
  }

  Piece shred_piece(const arrow::RecordBatch& rows) const {
    Piece piece;
    arrow::ArrayVector columns = rows.columns();
    arrow::FieldVector fields = rows.schema()->fields();
    for (size_t index = 0; index < schema_.fields.size(); ++index) {
      const auto layout = layouts_.find(schema_.fields[index].id);
      if (layout == layouts_.end()) continue;
      ShreddedVariants shredded =
          shred(static_cast<const arrow::StructArray&>(*columns[index]), layout->second);
      columns[index] = shredded.groups;
      fields[index] = fields[index]->WithType(shredded.groups->type());
      piece.extremes.emplace(layout->first, std::move(shredded.extremes));
    }
    piece.rows = arrow::RecordBatch::Make(arrow::schema(fields), rows.num_rows(), std::move(columns));
    return piece;
  }

  void write_shredded(const arrow::RecordBatch& batch, const ForEach& for_each) {
    if (layouts_.empty()) return file_->write(batch, for_each);
    const auto threads = static_cast<int64_t>(available_threads());
    for (int64_t first = 0; first < batch.num_rows(); first += threads * kRowsInAPiece) {
      const int64_t pieces_left = (batch.num_rows() - first + kRowsInAPiece - 1) / kRowsInAPiece;
      std::vector<Piece> pieces(std::min(threads, pieces_left));
      for_each(pieces.size(), [&](size_t index) {
        pieces[index] =
            shred_piece(*batch.Slice(first + (static_cast<int64_t>(index) * kRowsInAPiece), kRowsInAPiece));
      });
      for (const Piece& piece : pieces) {
        if (!file_) file_ = start_(layouts_, *piece.rows);
        file_->write(*piece.rows, for_each);
        for (const auto& [id, extremes] : piece.extremes) add_extremes(extremes_[id], extremes);
      }
    }
  }

  const Schema& schema_;
  Shredding shredding_;
  StartShredded start_;
  std::vector<BatchPtr> held_;
  int64_t held_rows_ = 0;
  int64_t held_bytes_ = 0;
  VariantLayouts layouts_;
  std::unique_ptr<FileEncoder> file_;
  std::map<int32_t, VariantExtremes> extremes_;
};

}  // namespace

std::optional<Shredding> shredding_of(const Schema& schema, const FormatProperties& properties) {
  const std::string always = "write.parquet.shred-variants";
  const bool avoids_nulls = !properties.all().contains(always);
  const bool shreds =
      bool_property(properties.all(), avoids_nulls ? "bergy.shred-variants-without-nulls" : always, false);
  if (!shreds || std::ranges::none_of(schema.fields, is_variant_column)) return std::nullopt;
  return Shredding{properties.positive("parquet.variant-inference-buffer-size", kUsualSampleRows),
                   avoids_nulls};
}

std::unique_ptr<FileEncoder> shredding_encoder(const Schema& schema, Shredding shredding,
                                               StartShredded start) {
  return std::make_unique<ShreddingEncoder>(schema, shredding, std::move(start));
}

}  // namespace bergy::data
