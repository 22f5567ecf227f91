// Two passes over a sample: one for each cell's mean and scale, and one for the sums of squares about and over them.
#include <clockrace/io/report/batch_cells.hpp>

#include <algorithm>
#include <limits>

namespace clockrace {
namespace {

// Of some numbers, in units of the greatest, so that weights of 1e-200 have squares.
struct Powers {
  double scale = 0, sum = 0, squares = 0;

  void set_greatest(double x) { scale = 1 / std::max(x, std::numeric_limits<double>::min()); }
  void add(double x) {
    const double scaled = std::abs(x) * scale;
    sum += scaled;
    squares += scaled * scaled;
  }
  double effective_count() const { return sum > 0 ? sum * sum / squares : 0; }
};

// The weights of all the rows, whose mean is 1 but for chance.
class Weights {
 public:
  void add(const Batch& batch) {
    for (const double weight : batch.weights) {
      ++count_;
      sum_ += weight;
      squares_ += weight * weight;
    }
  }

  double sum() const { return sum_; }
  bool present() const { return count_ > 0; }
  double effective_size() const { return squares_ > 0 ? sum_ * sum_ / squares_ : 0; }

  // Then the proposal has missed paths that the model has.
  bool fall_short() const {
    const double mean = sum_ / count_, variance = std::max(0.0, squares_ / count_ - mean * mean);
    return 1 - mean > 1e-9 + 3 * std::sqrt(variance / (count_ - 1));
  }

 private:
  double count_ = 0, sum_ = 0, squares_ = 0;
};

class CellSums {
 public:
  void first_pass(CellValues values, const Batch& batch) {
    for (std::size_t row = 0; row < values.size() && early_.size() < most_early; ++row)
      if (const double term = batch.weight(row) * values[row]; !std::isnan(term)) early_.push_back(term);
    for (std::size_t row = 0; row < values.size(); ++row) {
      if (std::isnan(values[row])) {
        ++undefined_;
        continue;
      }
      const double weight = batch.weight(row), term = weight * values[row];
      ++count_;
      weight_ += weight;
      weight_of_hits_ += values[row] != 0 ? weight : 0;
      total_ += term;
      least_ = std::min(least_, term);
      greatest_ = std::max(greatest_, term);
      heaviest_ = std::max(heaviest_, weight);
    }
  }

  // A ratio is m = sum(w x) / sum(w), whose error is that of the mean of w (x - m) / mean(w).
  void set_mean(bool weighted, bool conditional) {
    is_ratio_ = weighted && (conditional || undefined_ > 0);
    const auto count = static_cast<double>(count_);
    mean_ = is_ratio_ ? total_ / weight_ : least_ == greatest_ ? least_ : total_ / count;
    if (early_.empty()) return;
    terms_.set_greatest(std::max(greatest_, -least_));
    weights_.set_greatest(heaviest_);
    unit_ = 1 / terms_.scale / (is_ratio_ ? weight_ / count : 1);
    // The median of an odd number of terms, so that negating them negates it.
    if (early_.size() % 2 == 0) early_.pop_back();
    const auto middle = early_.begin() + std::ssize(early_) / 2;
    std::ranges::nth_element(early_, middle);
    usual_ = *middle;
    departures_.set_greatest(std::max(greatest_ - usual_, usual_ - least_));
  }

  void second_pass(CellValues values, const Batch& batch) {
    for (std::size_t row = 0; row < values.size(); ++row) {
      if (std::isnan(values[row])) continue;
      const double weight = batch.weight(row), term = weight * values[row];
      const double deviation = (term - (is_ratio_ ? weight * mean_ : mean_)) * terms_.scale;
      deviations_ += deviation;
      squares_ += deviation * deviation;
      terms_.add(term);
      departures_.add(term - usual_);
      if (is_ratio_) weights_.add(weight);
    }
  }

  CellMoments moments(const Weights& all) const {
    constexpr double negligible_share = 0.01;
    const auto count = static_cast<double>(count_);
    CellMoments found{count_, undefined_, mean_};
    if (count_ > 1 && std::isfinite(mean_))
      found.sd = unit_ * std::sqrt(std::max(0.0, squares_ - deviations_ * deviations_ / count) / (count - 1));
    found.error = found.sd / std::sqrt(count);
    found.hits = departures_.effective_count();
    found.effective_terms = terms_.effective_count();
    if (is_ratio_) found.effective_terms = std::min(found.effective_terms, weights_.effective_count());
    if (all.present()) found.effective_size = all.effective_size();
    // The paths that were missed are heavy ones. If those that were seen are all 0 here, so are they, presumably.
    found.lacks_weight = all.present() && all.fall_short() && weight_of_hits_ > negligible_share * all.sum();
    return found;
  }

 private:
  static constexpr std::size_t most_early = 101;

  std::vector<double> early_;  // the first terms, whose median is the usual value
  std::uint64_t count_ = 0, undefined_ = 0;
  double weight_ = 0, weight_of_hits_ = 0, heaviest_ = 0, total_ = 0, least_ = INFINITY, greatest_ = -INFINITY;
  bool is_ratio_ = false;
  double mean_ = 0, unit_ = 0, usual_ = 0;
  double deviations_ = 0, squares_ = 0;
  Powers terms_, departures_, weights_;
};

}  // namespace

std::vector<CellMoments> moments_of(const Sample& sample) {
  std::vector<CellSums> sums(sample.cells);
  Weights weights;
  sample.scan([&](const Batch& batch) {
    weights.add(batch);
    for_each_cell(batch, [&](std::size_t cell, CellValues values) { sums[cell].first_pass(values, batch); });
  });
  for (CellSums& cell : sums) cell.set_mean(weights.present(), sample.conditional);
  sample.scan([&](const Batch& batch) {
    for_each_cell(batch, [&](std::size_t cell, CellValues values) { sums[cell].second_pass(values, batch); });
  });
  std::vector<CellMoments> moments;
  for (const CellSums& cell : sums) moments.push_back(cell.moments(weights));
  return moments;
}

}  // namespace clockrace
