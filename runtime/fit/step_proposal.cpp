#include <clockrace/runtime/fit/step_proposal.hpp>

#include <Eigen/Cholesky>

namespace clockrace {
namespace {

constexpr Eigen::Index degrees_of_freedom = 8;

}  // namespace

Eigen::VectorXd normal_vector(Eigen::Index size, Variates& variates) {
  Eigen::VectorXd vector(size);
  for (double& value : vector) value = variates.normal();
  return vector;
}

// A small sample's correlations are shrunk, which also keeps the covariance positive definite.
Spread spread_of(const Eigen::MatrixXd& sample) {
  constexpr double least_variance = 1e-24;
  const auto dimensions = static_cast<double>(sample.rows()), size = static_cast<double>(sample.cols());
  Spread spread{sample.rowwise().mean()};
  const Eigen::MatrixXd deviations = sample.colwise() - spread.centre;
  Eigen::MatrixXd covariance = deviations * deviations.transpose() / size;
  covariance.diagonal() *= 1 + std::pow(dimensions / size, 2);
  covariance.diagonal().array() += least_variance;
  spread.root = covariance.llt().matrixL();
  return spread;
}

StepProposal::StepProposal(std::size_t dimensions) {
  const auto size = static_cast<Eigen::Index>(dimensions);
  spread_ = {Eigen::VectorXd::Zero(size), Eigen::MatrixXd::Identity(size, size)};
}

// A sample of a few points that repeat says little, and leaves the shape as it was, but narrower.
void StepProposal::fit(std::span<const Point> sample) {
  Eigen::MatrixXd columns(spread_.centre.size(), std::ssize(sample));
  std::vector<std::uint64_t> seeds;
  for (const Point& point : sample) {
    columns.col(std::ssize(seeds)) = as_vector(point.normals);
    seeds.push_back(point.seed);
  }
  std::ranges::sort(seeds);
  const auto distinct = std::unique(seeds.begin(), seeds.end()) - seeds.begin();
  if (distinct > 2 * columns.rows() + 2) {
    spread_ = spread_of(columns);
  } else {
    spread_ = {columns.rowwise().mean(), 0.7 * spread_.root};
  }
}

// Noise alone refuses about half of the steps.
void StepProposal::adapt_step(double acceptance, bool has_noise) {
  const double wanted = has_noise ? 0.18 : 0.3;
  step_ = std::clamp(step_ * std::exp(2 * (acceptance - wanted)), 0.01, 1.0);
}

double StepProposal::squared_distance(const Normals& normals) const {
  return spread_.root.triangularView<Eigen::Lower>().solve(as_vector(normals) - spread_.centre).squaredNorm();
}

// A t law is a normal one with a random scale. This draws the scale given the point, and then keeps that normal law.
Normals StepProposal::near(const Normals& from, Variates& variates) const {
  const Eigen::Index size = spread_.centre.size();
  const double chi_square = normal_vector(size + degrees_of_freedom, variates).squaredNorm();
  const double scale = std::sqrt((degrees_of_freedom + squared_distance(from)) / chi_square);
  const Eigen::VectorXd noise = spread_.root * normal_vector(size, variates);
  return as_normals(spread_.centre + std::sqrt(1 - step_ * step_) * (as_vector(from) - spread_.centre) +
                    step_ * scale * noise);
}

Normals StepProposal::anywhere(Variates& variates) const {
  const double scale = std::sqrt(degrees_of_freedom / normal_vector(degrees_of_freedom, variates).squaredNorm());
  return as_normals(spread_.centre + scale * (spread_.root * normal_vector(spread_.centre.size(), variates)));
}

// The log of the density that is sampled, over that of the reference law.
double StepProposal::log_weight(const Point& point, double power) const {
  const double exponent = static_cast<double>(spread_.centre.size() + degrees_of_freedom) / 2;
  return power * point.log_likelihood - as_vector(point.normals).squaredNorm() / 2 +
         exponent * std::log1p(squared_distance(point.normals) / degrees_of_freedom);
}

bool StepProposal::accepts(const Point& from, const Point& to, double power, Variates& variates) const {
  return to.log_likelihood > -infinity && log_weight(to, power) - log_weight(from, power) > -variates.exponential();
}

}  // namespace clockrace
