#include <clockrace/io/result/result_writer.hpp>

#include <clockrace/io/result/metadata.hpp>
#include <clockrace/systems/tallies/bins.hpp>

#include <bit>

namespace clockrace {

void PackedBlock::pack(const ResultColumns& columns, FinishedBlock& block) {
  constexpr std::size_t bytes_per_event = 16;  // ample, since growing would touch as many fresh pages again
  parcel.clear();
  parcel.bytes.reserve(std::bit_ceil(block.events.size() * bytes_per_event));
  columns.visit(block, [&](const Slab& slab) { parcel.add(slab); });
  nodes = std::move(block.nodes);
  span = {{block.result.first, block.result.first + block.result.count}, block.events};
  tally = {};
  tally.add(block.result);
  histograms = std::move(block.result.histograms);
}

std::size_t PackedBlock::bytes() const {
  std::size_t bytes = parcel.bytes.size();
  for (const Moments& node : nodes)
    bytes += (node.mean.size() + node.squares.size() + 2 * node.extremes.least.size()) * sizeof(double) +
             node.gaps.size() * sizeof(MissingCell);
  for (const auto& [scenario, bins] : histograms) bytes += bins.size() * sizeof(Bin);
  return bytes;
}

ResultWriter::ResultWriter(const std::filesystem::path& path, const StudyRecord& record, const ResultColumns& columns,
                           const Identity& identity)
    : record_(record), columns_(columns), identity_(identity), writer_(path), forest_(record.layout) {
  write_identity(writer_.file(), identity);
  for (const Column& column : columns.all()) writer_.create(column);
}

void ResultWriter::add_node(Moments node) {
  if (const std::optional<SummaryBlock> summary = forest_.add(std::move(node)))
    columns_.visit(*summary, [&](const Slab& slab) { writer_.put(slab); });
}

void ResultWriter::store(PackedBlock& block, std::vector<ChunkPlace>& places) {
  writer_.note_places(&places);
  writer_.grow_events(block.span.events.end);
  writer_.put(block.parcel);
  for (Moments& node : block.nodes) add_node(std::move(node));
  writer_.note_places(nullptr);
  manifest_.add(block.span);
  count(block.tally, block.histograms);
}

void ResultWriter::count(const Tally& tally, const Histograms& histograms) {
  manifest_.tally.add(tally);
  merge(manifest_.histograms, histograms);
}

void ResultWriter::copy(WorkFile& file, const Manifest& from, const Span& span, const std::function<void()>& between) {
  const Range events{events_copied_, events_copied_ + span.events.size()};
  events_copied_ = events.end;
  writer_.grow_events(events.end);
  for_each_chunk(record_.layout, columns_, span, [&](const Column& column, Range values) {
    const std::uint64_t first =
        values.first + (column.rows == detail::Rows::events ? events.first - span.events.first : 0);
    if (column.chunks.tile(values.first) == values && column.chunks.tile(first).first == first)
      writer_.put_chunk(column, first, file.chunk(column, values.first));
    else
      writer_.put({column, first, file.piece(column, values)});
    between();
  });
  for (Moments& node : file.moments(span, from)) add_node(std::move(node));
  manifest_.add({span.paths, events});
}

void ResultWriter::write_manifest(ColumnWriter& writer, std::uint64_t loose_chunks) const {
  Manifest manifest = manifest_;
  manifest.loose_chunks = loose_chunks;
  std::uint64_t cells = 0;
  for (const auto& [first, node] : forest_.waiting()) {
    const Range held{cells, cells + node.mean.size() * (node.has_squares ? 2 : 1)};
    manifest.nodes.push_back({{first,
                               node.paths,
                               node.count,
                               node.weight,
                               node.concentration,
                               {},
                               {},
                               node.has_squares,
                               node.gaps,
                               node.extremes},
                              held});
    cells = held.end;
  }
  write_bytes(writer, manifest_name, encode(manifest));
  if (manifest.nodes.empty()) return;
  const Column& column = writer.adopt(moments_column(manifest));
  for (const StoredNode& stored : manifest.nodes) {
    const Moments& node = forest_.waiting().at(stored.moments.first);
    const std::size_t size = node.mean.size();
    writer.put({column, stored.cells.first, {node.mean.data(), size}});
    if (node.has_squares) writer.put({column, stored.cells.first + size, {node.squares.data(), size}});
  }
}

void ResultWriter::write_checkpoint(const std::filesystem::path& path, std::uint64_t loose_chunks) const {
  ColumnWriter checkpoint(path);
  write_identity(checkpoint.file(), identity_);
  writer_.copy_open_chunks(checkpoint);
  write_manifest(checkpoint, loose_chunks);
  checkpoint.close();
}

void ResultWriter::close_part() {
  write_manifest(writer_);
  writer_.close();
}

void ResultWriter::finish(Range paths) {
  const bool is_shard = identity_.shard.count > 0;
  write_metadata(writer_, record_, columns_, manifest_.histograms, paths, is_shard);
  if (is_shard || manifest_.tally.failed > 0) mark_missing(writer_, columns_, is_shard);
  h5::write_attribute(writer_.file(), "failed_replicates", manifest_.tally.failed);
  if (manifest_.tally.first_failure)
    h5::write_attribute(writer_.file(), "first_failure", manifest_.tally.first_failure->message);
  if (is_shard) write_manifest(writer_);
  if (is_shard && identity_.shard.index == 0) write_bytes(writer_, record_name, encode(record_));
  writer_.close();
}

}  // namespace clockrace
