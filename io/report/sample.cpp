#include <clockrace/io/report/sample.hpp>

#include <clockrace/runtime/study/moments.hpp>

#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace clockrace {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr std::size_t search_bytes = std::size_t{96} << 20;  // for all the windows of one pass
constexpr std::size_t fewest_bins = 32, most_bins = 4096;

// Cells that share a cache line go to one thread, and a small batch stays on this one.
template <class Work>
void for_each_cell(const Batch& batch, Work work) {
  constexpr std::size_t line = 8, worth_sharing = 1 << 15;
  const auto some = [&](std::size_t group) {
    for (std::size_t cell = group * line; cell < std::min(batch.cells, (group + 1) * line); ++cell) work(cell);
  };
  const std::size_t groups = (batch.cells + line - 1) / line;
  if (batch.values.size() >= worth_sharing) return tbb::parallel_for(std::size_t{0}, groups, some);
  for (std::size_t group = 0; group < groups; ++group) some(group);
}

Moments batch_moments(const Batch& batch) {
  Moments moments{.count = batch.rows, .weight = static_cast<double>(batch.rows), .has_squares = true};
  moments.mean.resize(batch.cells);
  moments.squares.resize(batch.cells);
  for_each_cell(batch, [&](std::size_t cell) {
    const auto value = [&](std::size_t row) { return batch.values[row * batch.cells + cell] * batch.weight(row); };
    double sum = 0, squares = 0;
    for (std::size_t row = 0; row < batch.rows; ++row) sum += value(row);
    const double mean = sum / moments.weight;
    for (std::size_t row = 0; row < batch.rows; ++row) squares += (value(row) - mean) * (value(row) - mean);
    moments.mean[cell] = mean;
    moments.squares[cell] = squares;
  });
  return moments;
}

struct Bin {
  double weight = 0, least = infinity, greatest = -infinity;
  std::uint64_t count = 0;
};

// The values from `low` to `high`, among which some quantiles lie. A pass over the sample either keeps them all, or
// counts them in equal bins. The bin that holds a quantile is its next window, unless all of its values are equal.
class Window {
 public:
  Window(double low, double high, double weight_below, std::uint64_t count)
      : low_(low), high_(high), weight_below_(weight_below), count_(count) {}

  std::vector<std::size_t> targets;  // ascending; none in the first pass

  void prepare(std::size_t bins) { room_ = bins; }

  void add(const Batch& batch, std::size_t cell) {
    const double* values = batch.values.data() + cell;
    const std::size_t stride = batch.cells, rows = batch.rows;
    if (count_ <= room_) {
      for (std::size_t row = 0; row < rows; ++row)
        if (const double x = values[row * stride]; x >= low_ && x <= high_)
          bins_.push_back({batch.weight(row), x, x, 1});
      return;
    }
    if (bins_.empty()) lay_out_bins(values, stride, rows);
    const double low = low_, high = high_, origin = origin_, scale = scale_, last = static_cast<double>(room_ - 1);
    const double* weights = batch.weights.empty() ? nullptr : batch.weights.data();
    Bin* bins = bins_.data();
    for (std::size_t row = 0; row < rows; ++row) {
      const double x = values[row * stride];
      if (!(x >= low && x <= high)) continue;
      const double place = (x - origin) * scale;
      // The greatest value has the last bin to itself, so that a window shrinks even where the bins' width rounds
      // badly.
      Bin& bin = bins[static_cast<int>(x == high ? last : std::min(std::max(0.0, place), last - 1))];
      bin.weight += weights ? weights[row] : 1;
      bin.least = std::min(bin.least, x);
      bin.greatest = std::max(bin.greatest, x);
      ++bin.count;
    }
  }

  // Of the values seen. NaN is in no window.
  Bin total() const {
    Bin sum;
    for (const Bin& bin : bins_) {
      sum.weight += bin.weight;
      sum.count += bin.count;
    }
    return sum;
  }

  // A target is found at the least value by which its `needed` weight has been reached.
  void resolve(std::span<const double> needed, double* found, std::vector<Window>& next) {
    std::erase_if(bins_, [](const Bin& bin) { return bin.count == 0; });
    if (count_ <= room_)
      std::sort(bins_.begin(), bins_.end(), [](const Bin& a, const Bin& b) { return a.least < b.least; });
    double below = weight_below_;
    auto target = targets.begin();
    for (const Bin& bin : bins_) {
      Window inner(bin.least, bin.greatest, below, bin.count);
      below += bin.weight;
      for (; target != targets.end() && (below >= needed[*target] || &bin == &bins_.back()); ++target)
        if (bin.least == bin.greatest)
          found[*target] = bin.least;
        else
          inner.targets.push_back(*target);
      if (!inner.targets.empty()) next.push_back(std::move(inner));
    }
  }

 private:
  // The first window is unbounded, so its bins span the first batch, and the end bins take what lies beyond.
  void lay_out_bins(const double* values, std::size_t stride, std::size_t rows) {
    constexpr double largest = std::numeric_limits<double>::max() / 4;
    double first = low_, last = high_;
    if (targets.empty()) {
      std::swap(first, last);
      for (std::size_t row = 0; row < rows; ++row) {
        first = std::min(first, values[row * stride]);
        last = std::max(last, values[row * stride]);
      }
    }
    first = std::clamp(first, -largest, largest);
    last = std::clamp(last, -largest, largest);
    const auto inner_bins = static_cast<double>(room_ - 4);
    const double width = last > first ? std::max((last - first) / inner_bins, 0x1p-1022) : 1;
    scale_ = 1 / width;
    origin_ = first - 1.5 * width;
    bins_.resize(room_);
  }

  double low_, high_, weight_below_;
  std::uint64_t count_;
  std::size_t room_ = 0;
  double origin_ = 0, scale_ = 0;
  std::vector<Bin> bins_;
};

class QuantileSearch {
 public:
  QuantileSearch(const Sample& sample, std::span<const double> levels)
      : sample_(sample),
        levels_(levels),
        windows_(sample.cells),
        found_(sample.cells * 2 * levels.size(), not_a_number) {}

  std::vector<double> run() {
    for (auto& windows : windows_) windows.emplace_back(-infinity, infinity, 0, sample_.most_rows);
    scan();
    set_targets();
    while (resolve()) scan();
    std::vector<double> quantiles(sample_.cells * levels_.size());
    for (std::size_t i = 0; i < quantiles.size(); ++i) {
      const double lower = found_[2 * i], upper = found_[2 * i + 1], share = shares_[i % levels_.size()];
      quantiles[i] = share == 0 || lower == upper ? lower : lower + share * (upper - lower);
    }
    return quantiles;
  }

 private:
  void scan() {
    std::size_t open = 0;
    for (const auto& windows : windows_) open += windows.size();
    const std::size_t bins =
        std::clamp(search_bytes / sizeof(Bin) / std::max<std::size_t>(open, 1), fewest_bins, most_bins);
    for (auto& windows : windows_)
      for (Window& window : windows) window.prepare(bins);
    rows_ = 0;
    sample_.scan([&](const Batch& batch) {
      rows_ += batch.rows;
      weighted_ = !batch.weights.empty();
      for_each_cell(batch, [&](std::size_t cell) {
        for (Window& window : windows_[cell]) window.add(batch, cell);
      });
    });
  }

  // Each level has two targets, the order statistics on either side of it. A cell that holds a NaN has none.
  void set_targets() {
    double total = 0;
    for (auto& windows : windows_)
      if (const Bin seen = windows[0].total(); rows_ > 0 && seen.count == rows_)
        total = seen.weight;
      else
        windows.clear();
    for (const double level : levels_) {
      const double rank = level * (static_cast<double>(rows_) - 1), below = std::floor(rank);
      shares_.push_back(weighted_ ? 0 : rank - below);
      needed_.push_back(weighted_ ? level * total : below + 1);
      needed_.push_back(shares_.back() == 0 ? needed_.back() : below + 2);
    }
    std::vector<std::size_t> targets(needed_.size());
    std::iota(targets.begin(), targets.end(), 0);
    std::sort(targets.begin(), targets.end(), [&](std::size_t a, std::size_t b) { return needed_[a] < needed_[b]; });
    for (auto& windows : windows_)
      if (!windows.empty()) windows[0].targets = targets;
  }

  // Returns whether any window is left.
  bool resolve() {
    bool open = false;
    for (std::size_t cell = 0; cell < windows_.size(); ++cell) {
      std::vector<Window> next;
      for (Window& window : windows_[cell]) window.resolve(needed_, found_.data() + cell * needed_.size(), next);
      windows_[cell] = std::move(next);
      open |= !windows_[cell].empty();
    }
    return open;
  }

  const Sample& sample_;
  std::span<const double> levels_;
  std::vector<std::vector<Window>> windows_;  // [cell]
  std::vector<double> needed_, shares_, found_;
  std::uint64_t rows_ = 0;
  bool weighted_ = false;
};

}  // namespace

SampleMoments moments_of(const Sample& sample) {
  Moments all;
  sample.scan([&](const Batch& batch) {
    if (batch.rows == 0) return;
    Moments part = batch_moments(batch);
    join(all, part);
  });
  all.mean.resize(sample.cells, not_a_number);
  all.squares.resize(sample.cells, not_a_number);
  for (double& squares : all.squares) squares = all.count > 1 ? std::sqrt(squares / (all.weight - 1)) : not_a_number;
  return {all.count, std::move(all.mean), std::move(all.squares)};
}

std::vector<double> quantiles_of(const Sample& sample, std::span<const double> levels) {
  return levels.empty() ? std::vector<double>() : QuantileSearch(sample, levels).run();
}

}  // namespace clockrace
