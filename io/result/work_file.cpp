#include <clockrace/io/result/work_file.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/io/result/metadata.hpp>

#include <fmt/format.h>

namespace clockrace {

Column moments_column(const Manifest& manifest) {
  constexpr std::uint64_t chunk_values = 1 << 14;
  return {"unjoined-work/moments", Type::float64, {}, {manifest.nodes.back().cells.end}, chunk_values};
}

void for_each_chunk(const ResultLayout& layout, const ResultColumns& columns, const Span& span,
                    const std::function<void(const Column&, Range)>& visit) {
  for (const Column& column : columns.all()) {
    const Range rows = column.rows == detail::Rows::paths    ? span.paths
                       : column.rows == detail::Rows::events ? span.events
                                                             : whole_scenarios(layout, span.paths);
    column.chunks.for_each_piece({rows.first * column.row_values, rows.end * column.row_values},
                                 [&](Range held) { visit(column, held); });
  }
}

template <class Read>
decltype(auto) WorkFile::reading(Read read) {
  const h5::Lock lock;
  try {
    return read();
  } catch (const RunError& error) {
    throw DamagedFile(fmt::format("{} cannot be read: {}", path_.string(), error.what()));
  }
}

WorkFile::WorkFile(std::filesystem::path path) : path_(std::move(path)) {
  reading([&] { reader_.emplace(path_); });
}

WorkFile::WorkFile(const Holding& holding) : WorkFile(holding.path) { reader_->include(holding.loose); }

Identity WorkFile::identity() {
  return reading([&] { return read_identity(reader_->file()); });
}

Holding WorkFile::holding() {
  return reading([&] {
    const std::string version = h5::text_attribute(reader_->file(), "clockrace_version");
    if (version != program_version())
      throw RunError(fmt::format("it needs clockrace {}, and this is {}", version, program_version()));
    Holding holding{path_, decode_manifest(read_bytes(*reader_, manifest_name))};
    if (holding.manifest.loose_chunks > 0)
      holding.loose = std::make_shared<LooseChunks>(path_, holding.manifest.loose_chunks);
    reader_->include(holding.loose);
    return holding;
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

std::vector<Moments> WorkFile::moments(const Span& span, const Manifest& manifest) {
  const auto from = [&](std::uint64_t path) {
    const auto before = [&](const StoredNode& node) { return node.moments.first < path; };
    return std::partition_point(manifest.nodes.begin(), manifest.nodes.end(), before);
  };
  const std::span<const StoredNode> stored(from(span.paths.first), from(span.paths.end));
  if (stored.empty()) return {};
  const Range held{stored.front().cells.first, stored.back().cells.end};
  std::vector<double> cells(held.size());
  reading([&] { reader_->read(moments_column(manifest), held, cells.data()); });

  std::vector<Moments> nodes;
  for (const StoredNode& node : stored) {
    Moments& moments = nodes.emplace_back(node.moments);
    const double *first = cells.data() + (node.cells.first - held.first), *end = first + node.cells.size();
    moments.mean.assign(first, moments.has_squares ? first + node.cells.size() / 2 : end);
    moments.squares.assign(first + moments.mean.size(), end);
  }
  return nodes;
}

void WorkFile::verify(const ResultLayout& layout, const ResultColumns& columns, const Manifest& manifest) {
  for (const Span& span : manifest.spans) {
    for_each_chunk(layout, columns, span, [&](const Column& column, Range values) {
      poll_interrupt();
      chunk(column, column.chunks.tile(values.first).first);
    });
    moments(span, manifest);
  }
}

}  // namespace clockrace
