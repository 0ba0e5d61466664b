#include "deputy/data/rows.h"

#include <utility>

namespace deputy::data {

Result<Rows> Rows::open(std::shared_ptr<const MappedFile> file, const NpzMember* member) {
  Rows rows;
  rows.file_ = std::move(file);
  if (member != nullptr) {
    rows.whole_ = member->header;
    rows.member_ = DEPUTY_TRY(ZipReader::open(member->source));
    std::vector<std::byte> header(member->header.data_offset);
    DEPUTY_TRY(rows.member_->read(header));
  } else {
    rows.whole_ = DEPUTY_TRY(read_npy_header(rows.file_->bytes()));
    DEPUTY_TRY(check_npy_size(rows.whole_, rows.file_->bytes().size()));
  }
  DEPUTY_REQUIRE(rows.whole_.shape.rank() > 0, "the array is a scalar, but its first axis must count the samples");
  rows.row_ = {rows.whole_.type, Shape(rows.whole_.shape.dims().subspan(1)), false, rows.whole_.swap_bytes};
  return rows;
}

Result<Array> Rows::read(const NpyHeader& header) {
  const size_t size = byte_size(header.type, header.shape);
  const size_t start = std::exchange(position_, position_ + size);
  if (member_) {
    std::vector<std::byte> data(size);
    DEPUTY_TRY(member_->read(data));
    file_->drop_pages(member_->consumed());
    return decode_npy_data(header, data);
  }
  Array array = decode_npy_data(header, file_->bytes().subspan(whole_.data_offset + start, size));
  file_->drop_pages(file_->bytes().first(whole_.data_offset + position_));
  return array;
}

Result<Array> Rows::next() {
  if (!whole_.fortran_order) return read(row_);
  if (position_ == 0) {
    transposed_ = DEPUTY_TRY(read(whole_));
    position_ = 0;
  }
  const size_t size = byte_size(row_.type, row_.shape);
  const Bytes row = Bytes(transposed_.bytes).subspan(std::exchange(position_, position_ + size), size);
  return Array{row_.type, row_.shape, {row.begin(), row.end()}};
}

}  // namespace deputy::data
