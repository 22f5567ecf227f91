// With the means a, b and c of a point's scenarios in A, in B and in A with one parameter from B, the variance due to
// that parameter alone is E[(b - m)(c - a)] (Saltelli et al. 2010), and with all that it takes part in E[(a - c)^2] / 2
// (Jansen 1999). The replicates' noise adds to the second and to the whole variance. It is E[(a - a')^2] / 2, where a'
// is the mean of the same point run again, and is taken off both.
#include <clockrace/io/report/sobol_indices.hpp>

namespace clockrace {
namespace {

// The ratio of the means of u and v, whose error is by the delta method.
class Ratio {
 public:
  void add(double u, double v) {
    ++count_;
    u_ += u;
    v_ += v;
    uu_ += u * u;
    uv_ += u * v;
    vv_ += v * v;
  }

  Estimate estimate(Intervals& intervals) const {
    const auto count = static_cast<double>(count_);
    // The variance must stand clear of its own error.
    const bool varies = v_ > 2 * std::sqrt(std::max(0.0, vv_ - v_ * v_ / count));
    if (!varies) return {{.count = count_}, NAN, NAN, count_ > 0 ? Doubt::no_variance : Doubt::none};
    const double ratio = u_ / v_ + 0.0, squares = std::max(0.0, uu_ - 2 * ratio * uv_ + ratio * ratio * vv_);
    return intervals.of({.count = count_, .mean = ratio, .error = std::sqrt(squares * count / (count - 1)) / v_},
                        Support::real);
  }

 private:
  std::uint64_t count_ = 0;
  double u_ = 0, v_ = 0, uu_ = 0, uv_ = 0, vv_ = 0;
};

}  // namespace

std::vector<SobolIndex> sobol_indices(Estimator& estimator, const ResultContents& contents, const Quantity& quantity,
                                      Cells cells) {
  const std::uint64_t points = contents.sobol_points;
  const std::size_t parameters = contents.swept.size();
  const auto means = [&](std::size_t block, std::uint64_t point) {
    return estimator.estimate(quantity, block * points + point, cells, {}).cells;
  };
  std::vector<double> centres(cells.size()), counts(cells.size());
  for (std::uint64_t point = 0; point < points; ++point) {
    const std::vector<Estimate> b = means(sobol_block::b, point);
    for (std::size_t i = 0; i < cells.size(); ++i)
      if (std::isfinite(b[i].mean)) centres[i] += (b[i].mean - centres[i]) / ++counts[i];
  }

  std::vector<Ratio> first_orders(cells.size() * parameters), totals(first_orders.size());
  std::vector<std::vector<Estimate>> blocks(sobol_block::first_mixed + parameters);
  for (std::uint64_t point = 0; point < points; ++point) {
    for (std::size_t block = 0; block < blocks.size(); ++block) blocks[block] = means(block, point);
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (!std::ranges::all_of(blocks, [&](const auto& block) { return std::isfinite(block[i].mean); })) continue;
      const auto centred = [&](std::size_t block) { return blocks[block][i].mean - centres[i]; };
      const double a = centred(sobol_block::a), b = centred(sobol_block::b), again = centred(sobol_block::a_again);
      const double noise = (a - again) * (a - again) / 2, variance = (a * again + b * b - noise) / 2;
      for (std::size_t k = 0; k < parameters; ++k) {
        const double c = centred(sobol_block::first_mixed + k);
        first_orders[i * parameters + k].add(b * (c - (a + again) / 2), variance);
        totals[i * parameters + k].add(((a - c) * (a - c) + (again - c) * (again - c)) / 4 - noise, variance);
      }
    }
  }
  Intervals intervals;
  std::vector<SobolIndex> indices;
  for (std::size_t k = 0; k < totals.size(); ++k)
    indices.push_back({first_orders[k].estimate(intervals), totals[k].estimate(intervals)});
  return indices;
}

}  // namespace clockrace
