#include <clockrace/io/report/sample.hpp>

#include <clockrace/components/infinity.hpp>
#include <clockrace/io/report/batch_cells.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace clockrace {
namespace {

constexpr std::size_t search_bytes = std::size_t{96} << 20;  // for all the windows of one pass
constexpr std::size_t fewest_bins = 32, most_bins = 4096;

struct Bin {
  double weight = 0, least = infinity, greatest = -infinity;
  std::uint64_t count = 0;

  void add(double value, double its_weight) {
    weight += its_weight;
    least = std::min(least, value);
    greatest = std::max(greatest, value);
    ++count;
  }
};

// The values from `low` to `high`, among which some quantiles lie. A pass over the sample either keeps them all, or
// counts them in equal bins. The bin that holds a quantile is its next window, unless all of its values are equal.
class Window {
 public:
  Window(double low, double high, double weight_below, std::uint64_t count)
      : low_(low), high_(high), weight_below_(weight_below), count_(count) {}

  std::vector<std::size_t> targets;  // ascending; none in the first pass

  // `tallies` allows a plain count of each whole number, which is several times faster than bins.
  void prepare(std::size_t bins, bool tallies) {
    room_ = bins;
    may_tally_ = tallies;
  }

  void add(CellValues values, const Batch& batch) {
    if (count_ <= room_) {
      for (std::size_t row = 0; row < values.size(); ++row)
        if (const double x = values[row]; x >= low_ && x <= high_) bins_.push_back({batch.weight(row), x, x, 1});
      return;
    }
    if (bins_.empty()) lay_out(values);
    tallies_.empty() ? add_to_bins(values, batch) : add_to_tallies(values);
  }

  void end_pass() {
    if (tallies_.empty()) return;
    const Bin above = bins_.back();
    bins_.pop_back();
    for (std::size_t i = 0; i < tallies_.size(); ++i) {
      const double value = origin_ + static_cast<double>(i);
      if (tallies_[i] > 0) bins_.push_back({static_cast<double>(tallies_[i]), value, value, tallies_[i]});
    }
    bins_.push_back(above);
    tallies_ = std::vector<std::uint64_t>();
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
  void add_to_bins(CellValues values, const Batch& batch) {
    const double low = low_, high = high_, origin = origin_, scale = scale_, last = static_cast<double>(room_ - 1);
    for (std::size_t row = 0; row < values.size(); ++row) {
      const double x = values[row];
      if (!(x >= low && x <= high)) continue;
      // The greatest value has the last bin to itself, so a window shrinks even where the bins' width rounds badly.
      const double place = x == high ? last : std::min(std::max(0.0, (x - origin) * scale), last - 1);
      bins_[static_cast<int>(place)].add(x, batch.weight(row));
    }
  }

  // There are two bins, for what lies below and above.
  void add_to_tallies(CellValues values) {
    const auto origin = static_cast<std::int64_t>(origin_);
    const std::uint64_t size = tallies_.size();
    std::uint64_t* tallies = tallies_.data();
    for (const double x : values) {
      const auto place = static_cast<std::uint64_t>(static_cast<std::int64_t>(x) - origin);
      if (place < size)
        ++tallies[place];
      else
        bins_[x > origin_].add(x, 1);
    }
  }

  // The first window is unbounded, so its bins span the first batch, and the end bins take what lies beyond.
  void lay_out(CellValues values) {
    constexpr double largest = std::numeric_limits<double>::max() / 4;
    Bin span{0, low_, high_};
    if (targets.empty()) {
      span = {};
      for (const double x : values) span.add(x, 1);
    }
    double first = span.least, last = span.greatest;
    if (const double spread = last - first; may_tally_ && spread < static_cast<double>(2 * room_)) {
      const double spare = std::floor(spread / 4) + 16;
      origin_ = first - spare;
      tallies_.resize(static_cast<std::size_t>(spread + 2 * spare));
      bins_.resize(2);
      return;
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
  bool may_tally_ = false;
  double origin_ = 0, scale_ = 0;
  std::vector<Bin> bins_;
  std::vector<std::uint64_t> tallies_;  // from origin_ on
};

class QuantileSearch {
 public:
  QuantileSearch(const Sample& sample, std::span<const double> levels)
      : sample_(sample), levels_(levels), windows_(sample.cells), found_(sample.cells * 2 * levels.size(), NAN) {}

  std::vector<double> run() {
    for (auto& windows : windows_) windows.emplace_back(-infinity, infinity, 0, sample_.most_rows);
    scan();
    for (std::vector<Window>& windows : windows_) set_targets(windows);
    while (resolve()) scan();
    std::vector<double> quantiles(sample_.cells * levels_.size());
    for (std::size_t i = 0; i < quantiles.size(); ++i) {
      const double lower = found_[2 * i], upper = found_[2 * i + 1], share = shares_[i];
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
      for (Window& window : windows) window.prepare(bins, sample_.plain_counts && window.targets.empty());
    sample_.scan([&](const Batch& batch) {
      weighted_ = !batch.weights.empty();
      for_each_cell(batch, [&](std::size_t cell, CellValues values) {
        for (Window& window : windows_[cell]) window.add(values, batch);
      });
    });
    for (auto& windows : windows_)
      for (Window& window : windows) window.end_pass();
  }

  // For the next cell. Each level has two targets, the order statistics on either side of it.
  void set_targets(std::vector<Window>& windows) {
    const Bin seen = windows[0].total();
    const std::size_t first = needed_.size();
    for (const double level : levels_) {
      const double rank = level * (static_cast<double>(seen.count) - 1), below = std::floor(rank);
      shares_.push_back(weighted_ ? 0 : rank - below);
      needed_.push_back(weighted_ ? level * seen.weight : below + 1);
      needed_.push_back(shares_.back() == 0 ? needed_.back() : below + 2);
    }
    if (seen.count == 0) return windows.clear();
    std::vector<std::size_t>& targets = windows[0].targets;
    targets.resize(needed_.size() - first);
    std::iota(targets.begin(), targets.end(), 0);
    std::sort(targets.begin(), targets.end(),
              [&](std::size_t a, std::size_t b) { return needed_[first + a] < needed_[first + b]; });
  }

  // Returns whether any window is left.
  bool resolve() {
    const std::size_t targets = 2 * levels_.size();
    bool open = false;
    for (std::size_t cell = 0; cell < windows_.size(); ++cell) {
      std::vector<Window> next;
      for (Window& window : windows_[cell])
        window.resolve(std::span(needed_).subspan(cell * targets), found_.data() + cell * targets, next);
      windows_[cell] = std::move(next);
      open |= !windows_[cell].empty();
    }
    return open;
  }

  const Sample& sample_;
  std::span<const double> levels_;
  std::vector<std::vector<Window>> windows_;  // [cell]
  std::vector<double> shares_;                // [cell, level]
  std::vector<double> needed_, found_;        // [cell, level, side]
  bool weighted_ = false;
};

}  // namespace

std::vector<double> quantiles_of(const Sample& sample, std::span<const double> levels) {
  return levels.empty() ? std::vector<double>() : QuantileSearch(sample, levels).run();
}

}  // namespace clockrace
