#include <clockrace/io/result/column_file.hpp>

#include <fmt/format.h>

#include <array>
#include <cstring>

namespace clockrace {
namespace {

using Position = std::array<hsize_t, H5S_MAX_RANK>;

// All bits set: -1 in every signed type, and a NaN.
constexpr std::uint8_t unwritten = 0xFF;

Position position_of(const Column& column, std::uint64_t value) {
  Position position{};
  for (std::size_t axis = column.shape.size(); axis-- > 0; value /= column.shape[axis])
    position[axis] = value % column.shape[axis];
  return position;
}

h5::Handle storage_properties(const Column& column) {
  Position chunk{};
  for (std::size_t axis = 0; axis < column.shape.size(); ++axis)
    chunk[axis] = axis < column.chunks.axis ? 1 : std::max<std::uint64_t>(column.shape[axis], 1);
  chunk[column.chunks.axis] = column.chunks.extent;
  std::array<std::uint8_t, 8> fill;
  fill.fill(unwritten);

  h5::Handle properties = h5::creation_properties(H5P_DATASET_CREATE);
  h5::check(H5Pset_chunk(properties, static_cast<int>(column.shape.size()), chunk.data()));
  h5::check(H5Pset_shuffle(properties));
  h5::check(H5Pset_deflate(properties, 1));
  h5::check(H5Pset_fletcher32(properties));
  h5::check(H5Pset_fill_value(properties, hdf5_type(column.type), fill.data()));
  return properties;
}

}  // namespace

hid_t hdf5_type(Type type) {
  switch (type) {
    case Type::int8: return H5T_STD_I8LE;
    case Type::uint8: return H5T_STD_U8LE;
    case Type::int32: return H5T_STD_I32LE;
    case Type::int64: return H5T_STD_I64LE;
    case Type::float64: break;
  }
  return H5T_IEEE_F64LE;
}

void ColumnWriter::create(const Column& column) {
  const bool like_last = last_created_ && last_created_->type == column.type && last_created_->shape == column.shape &&
                         last_created_->chunks.size == column.chunks.size;
  if (!like_last) {
    const hsize_t none = 0, unlimited = H5S_UNLIMITED;
    space_ = column.rows == detail::Rows::events ? h5::Handle(H5Screate_simple(1, &none, &unlimited))
                                                 : h5::simple_space(column.shape);
    properties_ = storage_properties(column);
  }
  const std::size_t leaf = column.name.rfind('/') + 1;
  if (!last_created_ || last_created_->name.rfind('/') + 1 != leaf ||
      !last_created_->name.starts_with(column.name.substr(0, leaf))) {
    h5::create_parents(file_, column.name);
    group_ = h5::Handle(H5Gopen2(file_, ("/" + column.name.substr(0, leaf)).c_str(), H5P_DEFAULT));
  }
  last_created_ = &column;
  datasets_[&column] = h5::Handle(H5Dcreate2(group_, column.name.c_str() + leaf, hdf5_type(column.type), space_,
                                             H5P_DEFAULT, properties_, H5P_DEFAULT));
  if (column.rows == detail::Rows::events) event_datasets_.push_back(datasets_[&column]);
}

const Column& ColumnWriter::adopt(Column column) {
  create(adopted_.emplace_back(std::move(column)));
  return adopted_.back();
}

void ColumnWriter::put(const Parcel& parcel) {
  for (const Parcel::Item& chunk : parcel.chunks) put_chunk(*chunk.column, chunk.first, parcel.bytes_of(chunk));
  for (const Parcel::Item& piece : parcel.pieces) put_piece(*piece.column, piece.first, parcel.bytes_of(piece));
}

void ColumnWriter::put(const Slab& slab) {
  parcel_.clear();
  parcel_.add(slab);
  put(parcel_);
}

void ColumnWriter::put_chunk(const Column& column, std::uint64_t first, std::span<const std::uint8_t> chunk) {
  const hid_t dataset = datasets_.at(&column);
  const Position position = position_of(column, first);
  if (places_)
    places_->push_back(
        {column.number, first, h5::place_raw_chunk(file_, dataset, position.data(), chunk), chunk.size()});
  else
    h5::write_raw_chunk(dataset, position.data(), chunk);
  bytes_written_ += chunk.size();
}

void ColumnWriter::put_piece(const Column& column, std::uint64_t first, std::span<const std::uint8_t> piece) {
  const std::size_t width = width_of(column.type);
  const Range tile = column.chunks.tile(first);
  const auto [at, fresh] = open_chunks_.try_emplace({&column, tile.first});
  OpenChunk& chunk = at->second;
  if (fresh) chunk = {Bytes(tile.size() * width, unwritten), tile.size()};
  std::memcpy(chunk.values.data() + (first - tile.first) * width, piece.data(), piece.size());
  chunk.missing -= piece.size() / width;
  if (chunk.missing > 0) return;
  put_open_chunk(column, tile.first, chunk);
  open_chunks_.erase(at);
}

void ColumnWriter::put_open_chunk(const Column& column, std::uint64_t first, const OpenChunk& chunk) {
  const std::size_t width = width_of(column.type);
  put_chunk(column, first,
            encode_chunk({chunk.values.data(), chunk.values.size() / width, width}, column.chunks.size, column.codec));
}

void ColumnWriter::copy_open_chunks(ColumnWriter& other) const {
  for (const auto& [place, chunk] : open_chunks_)
    if (!other.datasets_.contains(place.first)) other.create(*place.first);
  other.grow_events(events_);
  for (const auto& [place, chunk] : open_chunks_) other.put_open_chunk(*place.first, place.second, chunk);
}

void ColumnWriter::grow_events(std::uint64_t count) {
  if (count <= events_) return;
  const hsize_t length = events_ = count;
  for (const hid_t dataset : event_datasets_) h5::check(H5Dset_extent(dataset, &length));
}

void ColumnWriter::close() {
  for (const auto& [place, chunk] : open_chunks_) put_open_chunk(*place.first, place.second, chunk);
  open_chunks_.clear();
  for (auto& [column, dataset] : datasets_) dataset.close();
  group_.close();
  file_.close();
}

const Bytes& ColumnReader::chunk(const Column& column, std::uint64_t first) {
  if (!loose_ || !loose_->read(column, first, chunk_)) {
    h5::Handle& dataset = datasets_[column.name];
    if (!dataset.is_open()) dataset = h5::open_dataset(file_, column.name);
    h5::read_raw_chunk(dataset, position_of(column, first).data(), chunk_);
  }
  if (!checksum_holds(chunk_)) throw h5::Error(fmt::format("a chunk of /{} fails its checksum", column.name));
  return chunk_;
}

void ColumnReader::decode(const Column& column, Range values, std::uint8_t* out) {
  const std::uint64_t first = column.chunks.tile(values.first).first;
  if (!decode_chunk(chunk(column, first), column.chunks.size, width_of(column.type),
                    {values.first - first, values.end - first}, out))
    throw h5::Error(fmt::format("a chunk of /{} cannot be decompressed", column.name));
}

Values ColumnReader::piece(const Column& column, Range values) {
  const std::size_t width = width_of(column.type);
  values_.resize(std::max<std::size_t>(values_.size(), values.size() * width));
  decode(column, values, values_.data());
  return {values_.data(), values.size(), width};
}

void ColumnReader::read(const Column& column, Range values, void* out) {
  column.chunks.for_each_piece(values, [&](Range held) {
    decode(column, held, static_cast<std::uint8_t*>(out) + (held.first - values.first) * width_of(column.type));
  });
}

}  // namespace clockrace
