#include <clockrace/io/cluster/stored_study.hpp>

#include <clockrace/io/report/tally_values.hpp>
#include <clockrace/systems/tallies/bins.hpp>

#include <oneapi/tbb/task_arena.h>

namespace clockrace {
namespace {

// It is given blocks within one scenario.
class StoredWorker final : public Worker {
 public:
  StoredWorker(const std::filesystem::path& file, const ResultLayout& layout) : reader_(file), layout_(layout) {}

  bool run(const BlockRequest& request, ResultBlock& block) override {
    // While the reader waits for its chunks it holds HDF5, and must not take up another block.
    tbb::this_task_arena::isolate([&] { read_block(block); });
    for (std::size_t path = 0; path < block.count; ++path) request.count_path();
    return true;
  }

 private:
  template <class Number>
  void read(const std::string& array, const ResultBlock& block, std::vector<Number>& values) {
    const std::uint64_t first = block.first * (values.size() / block.count);
    const Range positions{first, first + values.size()};
    reader_.read(array, {&positions, 1}, values.data());
  }

  void read_block(ResultBlock& block) {
    for (std::size_t v = 0; v < layout_.paths.size(); ++v) read(layout_.paths[v].name, block, block.paths[v]);
    for (std::size_t v = 0; v < layout_.extras.size(); ++v) read(layout_.extras[v].name, block, block.extras[v]);
    for (std::size_t c = 0; c < block.tallies.size(); ++c) {
      const std::size_t statistics = tally_statistics.size();
      read(tally_array(layout_.tallies[c / statistics].name, tally_statistics[c % statistics]), block,
           block.tallies[c]);
    }
    std::vector<std::int64_t> status(block.count);
    read("outcome/status", block, status);
    std::ranges::transform(status, block.status.begin(), [](std::int64_t x) { return static_cast<Status>(x); });
    read("outcome/end_time", block, block.end_time);
    read("outcome/events", block, block.events);
    if (block.first % layout_.replicates == 0 && !layout_.tallies.empty()) read_histograms(block);
  }

  // Those of a whole scenario go with its first replicate.
  void read_histograms(ResultBlock& block) {
    const std::uint64_t scenario = block.first / layout_.replicates;
    std::vector<Bin>& bins = block.histograms[scenario];
    std::uint32_t cell = 0;
    for (const Variable& tally : layout_.tallies) {
      for (std::size_t element = 0; element < tally.elements; ++element, ++cell) {
        const TallyHistogram own =
            read_histogram(reader_, {.name = tally.name, .stored_elements = tally.elements}, scenario, element);
        for (std::size_t k = 0; k < own.values.size(); ++k)
          bins.push_back({bin_key(cell, own.values[k]), static_cast<std::uint64_t>(own.counts[k])});
      }
    }
  }

  ResultReader reader_;
  const ResultLayout& layout_;
};

}  // namespace

StoredStudy::StoredStudy(std::filesystem::path file, ResultLayout layout, std::uint64_t replicates)
    : file_(std::move(file)), layout_(std::move(layout)) {
  layout_.replicates = replicates;
}

std::unique_ptr<Worker> StoredStudy::make_worker() const { return std::make_unique<StoredWorker>(file_, layout_); }

}  // namespace clockrace
