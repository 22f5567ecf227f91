#include <clockrace/runtime/fit/mixing.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/systems/laws/special/special.hpp>

#include <Eigen/Core>

#include <algorithm>
#include <numeric>
#include <vector>

namespace clockrace {
namespace {

// Equal values share their mean rank.
std::vector<double> normal_scores(std::span<const double> values) {
  std::vector<std::pair<double, std::size_t>> sorted;
  for (const double value : values) sorted.emplace_back(value, sorted.size());
  std::ranges::sort(sorted);
  std::vector<double> scores(values.size());
  for (std::size_t first = 0, last = 0; first < sorted.size(); first = last) {
    while (last < sorted.size() && sorted[last].first == sorted[first].first) ++last;
    const double rank = static_cast<double>(first + last + 1) / 2;
    const double score =
        kinds::normal_inverse(-std::log1p(-(rank - 0.375) / (static_cast<double>(sorted.size()) + 0.25)));
    for (std::size_t k = first; k < last; ++k) scores[sorted[k].second] = score;
  }
  return scores;
}

// Each half of a chain counts as a chain.
struct Halves {
  Halves(const std::vector<double>& values, std::size_t chains)
      : deviations(static_cast<Eigen::Index>(values.size() / chains / 2), static_cast<Eigen::Index>(2 * chains)) {
    const Eigen::Index length = deviations.rows();
    const Eigen::Map<const Eigen::MatrixXd> whole(values.data(), static_cast<Eigen::Index>(values.size() / chains),
                                                  static_cast<Eigen::Index>(chains));
    deviations << whole.topRows(length), whole.bottomRows(length);
    const Eigen::RowVectorXd means = deviations.colwise().mean();
    deviations.rowwise() -= means;
    const double between = (means.array() - means.mean()).square().sum() / static_cast<double>(means.size() - 1);
    within = covariance(0) * static_cast<double>(length) / static_cast<double>(length - 1);
    pooled = covariance(0) + between;
  }

  double covariance(Eigen::Index lag) const {
    const Eigen::Index overlap = deviations.rows() - lag;
    return deviations.topRows(overlap).cwiseProduct(deviations.bottomRows(overlap)).sum() /
           static_cast<double>(deviations.size());
  }
  double correlation(Eigen::Index lag) const { return lag == 0 ? 1 : 1 - (within - covariance(lag)) / pooled; }
  bool is_constant() const { return pooled < 1e-20; }
  double r_hat() const { return is_constant() ? 1 : std::sqrt(pooled / within); }

  // Geyer's initial monotone sequence. Chains with longer memories than this are far from enough in any case.
  double autocorrelation_time() const {
    constexpr Eigen::Index most_lags = 256;
    double time = -1, last_pair = 2;
    for (Eigen::Index lag = 0; !is_constant() && lag + 1 < std::min(deviations.rows(), most_lags); lag += 2) {
      poll_interrupt();
      last_pair = std::min(last_pair, correlation(lag) + correlation(lag + 1));
      if (last_pair <= 0) break;
      time += 2 * last_pair;
    }
    return std::max(time, 1.0);
  }

  Eigen::MatrixXd deviations;  // from the mean of each half, which has a column
  double within = 0, pooled = 0;
};

}  // namespace

Mixing mixing_of(std::span<const double> draws, std::size_t chains) {
  std::vector<double> scores = normal_scores(draws);
  const Halves location(scores, chains);
  for (double& score : scores) score = std::abs(score);
  const Halves scale(normal_scores(scores), chains);
  return {static_cast<double>(draws.size()) / location.autocorrelation_time(),
          std::max(location.r_hat(), scale.r_hat())};
}

}  // namespace clockrace
