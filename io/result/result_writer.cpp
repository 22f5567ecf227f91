#include <clockrace/io/result/result_writer.hpp>

#include <clockrace/io/result/metadata.hpp>

#include <fmt/format.h>

namespace clockrace {
namespace {

const std::string ledger_name = "unjoined-work/ledger", record_name = "unjoined-work/record";

Column moments_column(const Ledger& ledger) {
  constexpr std::uint64_t chunk_values = 1 << 14;
  return {"unjoined-work/moments", Type::float64, {}, {ledger.nodes.back().cells.end}, chunk_values};
}

// Calls visit(column, values) for what a span holds of each chunk.
template <class Visit>
void for_each_chunk(const ResultLayout& layout, const ResultColumns& columns, const Span& span, Visit visit) {
  for (const Column& column : columns.all()) {
    const Range rows = column.rows == Rows::paths    ? span.paths
                       : column.rows == Rows::events ? span.events
                                                     : whole_scenarios(layout, span.paths);
    for (Range left{rows.first * column.row_values, rows.end * column.row_values}; !left.empty();) {
      const Range held = overlap(left, column.chunks.tile(left.first));
      visit(column, held);
      left.first = held.end;
    }
  }
}

}  // namespace

PackedBlock::PackedBlock(const ResultColumns& columns, FinishedBlock& block)
    : nodes(std::move(block.nodes)), span{{block.result.first, block.result.first + block.result.count}, block.events} {
  columns.visit(block, [&](const Slab& slab) { parcel.add(slab); });
  tally.add(block.result);
}

template <class Read>
decltype(auto) WorkFile::reading(Read read) {
  try {
    return read();
  } catch (const RunError& error) {
    throw DamagedFile(fmt::format("{} cannot be read: {}", path_.string(), error.what()));
  }
}

WorkFile::WorkFile(std::filesystem::path path) : path_(std::move(path)) {
  reading([&] { reader_.emplace(path_); });
}

Identity WorkFile::identity() {
  return reading([&] { return read_identity(reader_->file()); });
}

Ledger WorkFile::ledger() {
  return reading([&] {
    const std::string version = h5::text_attribute(reader_->file(), "clockrace_version");
    if (version != program_version())
      throw RunError(fmt::format("it needs clockrace {}, and this is {}", version, program_version()));
    return decode_ledger(read_bytes(*reader_, ledger_name));
  });
}

StudyRecord WorkFile::record() {
  return reading([&] { return decode_record(read_bytes(*reader_, record_name)); });
}

const Bytes& WorkFile::chunk(const Column& column, std::uint64_t first) {
  return reading([&]() -> const Bytes& { return reader_->chunk(column, first); });
}

Values WorkFile::piece(const Column& column, Range values) {
  return reading([&] { return reader_->piece(column, values); });
}

Moments WorkFile::moments(const StoredNode& node, const Ledger& ledger) {
  Moments moments = node.moments;
  moments.mean.resize(node.cells.size() / (moments.has_squares ? 2 : 1));
  moments.squares.resize(node.cells.size() - moments.mean.size());
  const std::uint64_t middle = node.cells.first + moments.mean.size();
  reading([&] {
    const Column column = moments_column(ledger);
    reader_->read(column, {node.cells.first, middle}, moments.mean.data());
    reader_->read(column, {middle, node.cells.end}, moments.squares.data());
  });
  return moments;
}

void WorkFile::verify(const ResultLayout& layout, const ResultColumns& columns, const Ledger& ledger) {
  for (const Span& span : ledger.spans)
    for_each_chunk(layout, columns, span,
                   [&](const Column& column, Range values) { chunk(column, column.chunks.tile(values.first).first); });
  for (const StoredNode& node : ledger.nodes) moments(node, ledger);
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

void ResultWriter::store(PackedBlock& block) {
  writer_.grow_events(block.span.events.end);
  writer_.put(block.parcel);
  for (Moments& node : block.nodes) add_node(std::move(node));
  ledger_.add(block.span);
  count(block.tally);
}

void ResultWriter::copy(WorkFile& file, const Ledger& from, const Span& span, const std::function<void()>& between) {
  const Range events{events_copied_, events_copied_ + span.events.size()};
  events_copied_ = events.end;
  writer_.grow_events(events.end);
  for_each_chunk(record_.layout, columns_, span, [&](const Column& column, Range values) {
    const std::uint64_t first = values.first + (column.rows == Rows::events ? events.first - span.events.first : 0);
    if (column.chunks.tile(values.first) == values && column.chunks.tile(first).first == first)
      writer_.put_chunk(column, first, file.chunk(column, values.first));
    else
      writer_.put({column, first, file.piece(column, values)});
    between();
  });
  const auto before = [&](const StoredNode& node) { return node.moments.first < span.paths.first; };
  auto node = std::partition_point(from.nodes.begin(), from.nodes.end(), before);
  for (; node != from.nodes.end() && node->moments.first < span.paths.end; ++node) add_node(file.moments(*node, from));
  ledger_.add({span.paths, events});
}

void ResultWriter::write_ledger() {
  std::uint64_t cells = 0;
  for (const auto& [first, node] : forest_.waiting()) {
    const Range held{cells, cells + node.mean.size() * (node.has_squares ? 2 : 1)};
    ledger_.nodes.push_back(
        {{first, node.paths, node.count, node.weight, node.concentration, {}, {}, node.has_squares}, held});
    cells = held.end;
  }
  write_bytes(writer_, ledger_name, encode(ledger_));
  if (ledger_.nodes.empty()) return;
  const Column& column = writer_.adopt(moments_column(ledger_));
  for (const StoredNode& stored : ledger_.nodes) {
    const Moments& node = forest_.waiting().at(stored.moments.first);
    const std::size_t size = node.mean.size();
    writer_.put({column, stored.cells.first, {node.mean.data(), size}});
    if (node.has_squares) writer_.put({column, stored.cells.first + size, {node.squares.data(), size}});
  }
}

void ResultWriter::close_part() {
  write_ledger();
  writer_.close();
}

void ResultWriter::finish(Range paths) {
  const bool is_shard = identity_.shard.count > 0;
  write_metadata(writer_, record_, columns_, paths, is_shard);
  h5::write_attribute(writer_.file(), "failed_replicates", ledger_.tally.failed);
  if (ledger_.tally.first_failure)
    h5::write_attribute(writer_.file(), "first_failure", ledger_.tally.first_failure->message);
  if (is_shard) write_ledger();
  if (is_shard && identity_.shard.index == 0) write_bytes(writer_, record_name, encode(record_));
  writer_.close();
}

}  // namespace clockrace
