#include <clockrace/io/result/run_study.hpp>

#include <clockrace/components/error.hpp>
#include <clockrace/io/cluster/file_run.hpp>
#include <clockrace/runtime/study/pacing.hpp>

#include <sys/mman.h>

#include <random>

namespace clockrace {
namespace {

// Workers write straight into the arrays, except for events, whose number is not known.
class MemoryResult {
 public:
  explicit MemoryResult(const ResultColumns& columns) : columns_(columns), events_(columns.all().size()) {
    arrays_.reserve(columns.all().size());
    for (const Column& column : columns.all()) {
      arrays_.push_back({column, nullptr});
      if (column.rows != Rows::events) allocate(arrays_.back());
    }
  }

  // Returns the events' columns, which are to be appended in order.
  std::vector<Bytes> put(const FinishedBlock& block) {
    std::vector<Bytes> events(block.events.empty() ? 0 : arrays_.size());
    columns_.visit(block, [&](const Slab& slab) {
      if (slab.column.rows != Rows::events) return put(slab);
      Bytes& bytes = events[slab.column.number];
      const std::size_t filled = bytes.size();
      bytes.resize(filled + slab.values.count * slab.values.width);
      slab.values.store(bytes.data() + filled);
    });
    return events;
  }

  void put(const SummaryBlock& summary) {
    columns_.visit(summary, [&](const Slab& slab) { put(slab); });
  }

  void append(const std::vector<Bytes>& events) {
    for (std::size_t c = 0; c < events.size(); ++c)
      events_[c].insert(events_[c].end(), events[c].begin(), events[c].end());
  }

  std::vector<Array> finish() {
    for (std::size_t c = 0; c < arrays_.size(); ++c) {
      Column& column = arrays_[c].column;
      if (column.rows != Rows::events) continue;
      const Bytes bytes = std::move(events_[c]);
      column.size = column.shape[0] = bytes.size() / width_of(column.type);
      allocate(arrays_[c]);
      std::copy(bytes.begin(), bytes.end(), arrays_[c].bytes.get());
    }
    return std::move(arrays_);
  }

 private:
  static void allocate(Array& array) {
    std::size_t size = array.column.size * width_of(array.column.type);
    array.bytes = std::make_unique_for_overwrite<std::uint8_t[]>(size);
    // With small pages, first touching a densely sampled result takes half as long as simulating it.
    constexpr std::size_t huge_page = 2 << 20;
    void* start = array.bytes.get();
    if (std::align(huge_page, huge_page, start, size)) madvise(start, size, MADV_HUGEPAGE);
  }
  void put(const Slab& slab) {
    slab.values.store(arrays_[slab.column.number].bytes.get() + slab.first * slab.values.width);
  }

  const ResultColumns& columns_;
  std::vector<Array> arrays_;
  std::vector<Bytes> events_;
};

RunReport run_in_memory(const Simulator& simulator, const RunOptions& options, const ResultColumns& columns,
                        Pipeline pipeline) {
  const ResultLayout& layout = simulator.layout();
  if (options.shard.count > 0 || options.resume) throw InputError("a shard or a resumed run needs an output file");
  if (columns.bytes() > static_cast<double>(machine_memory()))
    throw InputError("the result is larger than this machine's memory; write it to a file");

  const std::uint64_t total = layout.scenarios * layout.replicates;
  PathQueue source({{0, total}}, path_tiles(layout), simulator.lanes(), pipeline.threads);
  MemoryResult result(columns);
  SummaryForest forest(layout);
  RunReport report{.seed = pipeline.seed};
  pipeline.pack = [&](FinishedBlock& block) -> Delivery {
    Tally tally;
    tally.add(block.result);
    return {[&, tally, events = result.put(block), nodes = std::move(block.nodes)]() mutable {
      report.tally.add(tally);
      result.append(events);
      for (Moments& node : nodes)
        if (const std::optional<SummaryBlock> summary = forest.add(std::move(node))) result.put(*summary);
    }};
  };
  const auto tick = [&](std::uint64_t ended) {
    if (options.watch.progress) options.watch.progress({std::min(ended, total), total});
    if (options.watch.cancelled()) source.stop_at(0);
  };
  if (options.watch.progress || options.watch.cancel) pipeline.tick = tick;
  if (const std::optional<Failure> failure = run_pipeline(simulator, source, pipeline))
    throw RunError(failure->message);
  if (report.tally.paths < total) return {RunReport::End::cancelled, pipeline.seed};
  report.arrays = result.finish();
  return report;
}

}  // namespace

std::uint64_t fresh_seed() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>(0, (std::uint64_t{1} << 53) - 1)(device);
}

RunReport run_study(const Simulator& simulator, const RunOptions& options) {
  const ResultLayout& layout = simulator.layout();
  if (options.log_events && layout.approximate)
    throw InputError("the method " + layout.method +
                     " has no single events to log; --log-events needs an exact method");
  const ResultColumns columns(layout, options.summary_only, options.log_events);
  if (options.summary_only && layout.replicates == 1)
    options.watch.warn("one replicate has no summary, so --summary-only keeps nothing but its outcome");
  const Pipeline pipeline{.seed = options.seed ? *options.seed : fresh_seed(),
                          .threads = study_threads(layout, options.threads),
                          .keep_going = options.keep_going,
                          .log_events = options.log_events};
  return (options.output.empty() ? run_in_memory : run_to_file)(simulator, options, columns, pipeline);
}

}  // namespace clockrace
