#include <clockrace/runtime/fit/maximum.hpp>

#include <clockrace/runtime/fit/particle_tuning.hpp>

#include <fmt/format.h>
#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

namespace clockrace {
namespace {

using Eigen::Index, Eigen::MatrixXd, Eigen::VectorXd;

// The frame's axes are at most this long, in sds of the prior. A lower curvature along such an axis counts as none.
constexpr double longest_axis = 2, flat_curvature = 0.1;

// The log-likelihood about the centre, along the frame's axes, which are made the principal ones.
struct Surface {
  VectorXd slope, curvature;
};

// 1, x, the products of two, and x |x|^2, which takes up what a skewed peak would add to the slope.
VectorXd terms_at(const VectorXd& x) {
  const Index size = x.size();
  VectorXd terms(1 + 2 * size + size * (size + 1) / 2);
  terms.head(1 + 2 * size) << 1, x, x * x.squaredNorm();
  Index next = 1 + 2 * size;
  for (Index i = 0; i < size; ++i)
    for (Index j = 0; j <= i; ++j) terms[next++] = i == j ? -x[i] * x[i] / 2 : -x[i] * x[j];
  return terms;
}

class Maximiser {
 public:
  Maximiser(FitTarget& target, Spread start)
      : target_(target), centre_(std::move(start.centre)), frame_(std::move(start.root)), size_(centre_.size()) {}

  // Returns whether it has converged. With noise, the last rounds have more points and more particles.
  bool run() {
    const std::size_t most_rounds = target_.has_noise() ? 50 : 200;
    for (std::size_t round = 1; round <= most_rounds; ++round) {
      target_.show(fmt::format("step {} towards the maximum", round));
      shorten_axes();
      tune_particles(target_, std::vector{Point{as_normals(centre_)}}, {is_precise_ ? 0.06 : 0.25, 0.02});
      const std::optional<Surface> surface = survey();
      if (!surface) {
        frame_ /= 2;
        continue;
      }
      const bool has_arrived = climb(*surface);
      const bool is_in_scale = rescale(*surface);
      if (has_arrived && is_in_scale && (is_precise_ || !target_.has_noise())) return true;
      is_precise_ |= has_arrived && is_in_scale;
    }
    return false;
  }

  // A prior's values stop changing where the tails of the normal law underflow.
  bool is_out_of_reach() {
    constexpr double furthest = 36, inside = 30;
    return centre_.cwiseAbs().maxCoeff() >= furthest &&
           !parameters_at(centre_).isApprox(parameters_at(centre_.cwiseMax(-inside).cwiseMin(inside)), 1e-6);
  }

  Normals normals() const { return as_normals(centre_); }

  // Standard errors are by the delta method. A parameter has none if it moves along a flat axis, or if the prior's edge
  // bends it within one of them. The interval's ends are those of the normals' ellipsoid.
  void estimate(std::vector<FittedParameter>& parameters) {
    constexpr double nudge = 1e-3, z = 1.959963984540054;
    const VectorXd values = parameters_at(centre_);
    MatrixXd slopes(values.size(), size_);
    for (Index k = 0; k < size_; ++k)
      slopes.col(k) =
          (parameters_at(centre_ + nudge * frame_.col(k)) - parameters_at(centre_ - nudge * frame_.col(k))) /
          (2 * nudge);
    for (Index p = 0; p < values.size(); ++p) {
      const VectorXd flat_part = (is_flat_.array() > 0).select(slopes.row(p).transpose(), 0);
      const VectorXd rest = slopes.row(p).transpose() - flat_part;
      const double se = rest.norm();
      const VectorXd axis = frame_ * rest.normalized();
      const double secant = (parameters_at(centre_ + axis)[p] - parameters_at(centre_ - axis)[p]) / 2;
      const bool is_known = se > 0 && flat_part.norm() <= se && secant <= 2 * se;
      FittedParameter& parameter = parameters[p];
      parameter.estimate = values[p];
      parameter.se = is_known ? se : NAN;
      parameter.lower = is_known ? parameters_at(centre_ - z * axis)[p] : NAN;
      parameter.upper = is_known ? parameters_at(centre_ + z * axis)[p] : NAN;
    }
  }

 private:
  VectorXd parameters_at(const VectorXd& normals) { return as_vector(target_.parameters(as_normals(normals))); }

  // In pairs about the centre, at several distances, but none far: beside a curved ridge the surface falls too
  // steeply for a quadratic. Nothing if too many are impossible.
  std::optional<Surface> survey() {
    const Index terms = terms_at(centre_).size();
    const Index count = !target_.has_noise() ? 2 * (terms + 4) : is_precise_ ? 512 + 12 * terms : 96 + 4 * terms;
    const double radius = (target_.has_noise() ? 1 : 0.04) * std::max(1.0, std::sqrt(size_) / 2.5);
    std::vector<VectorXd> offsets;
    std::vector<Point> points;
    while (std::ssize(points) < count) {
      const double distance = 0.5 + target_.variates().uniform();
      const VectorXd offset = distance * normal_vector(size_, target_.variates()).normalized();
      for (const double sign : {1, -1}) {
        offsets.emplace_back(sign * offset);
        points.push_back({as_normals(centre_ + radius * frame_ * offsets.back())});
      }
    }
    target_.evaluate(points);

    const double greatest = std::ranges::max(points, {}, &Point::log_likelihood).log_likelihood;
    MatrixXd design(terms, count);
    VectorXd heights(count);
    Index rows = 0;
    for (std::size_t k = 0; k < points.size(); ++k) {
      if (points[k].log_likelihood == -infinity) continue;
      design.col(rows) = terms_at(offsets[k]);
      heights[rows++] = points[k].log_likelihood - greatest;
    }
    if (rows < count * 9 / 10) return std::nullopt;
    const MatrixXd used = design.leftCols(rows);
    const MatrixXd products = used * used.transpose();
    return principal_axes(products.ldlt().solve(used * heights.head(rows)), radius);
  }

  Surface principal_axes(const VectorXd& coefficients, double radius) {
    MatrixXd curvature(size_, size_);
    Index next = 1 + 2 * size_;
    for (Index i = 0; i < size_; ++i)
      for (Index j = 0; j <= i; ++j) curvature(i, j) = curvature(j, i) = coefficients[next++] / (radius * radius);
    const Eigen::SelfAdjointEigenSolver<MatrixXd> axes(curvature);
    frame_ *= axes.eigenvectors();
    return {axes.eigenvectors().transpose() * coefficients.segment(1, size_) / radius, axes.eigenvalues()};
  }

  // Returns whether there was little left to gain. A short step is beneath the noise of a line search.
  bool climb(const Surface& surface) {
    constexpr double longest_step = 3;
    const bool has_noise = target_.has_noise();
    VectorXd step = surface.slope.cwiseQuotient(surface.curvature.cwiseAbs().cwiseMax(has_noise ? 0.3 : 1e-4));
    const double promised = step.dot(surface.slope) / 2;
    if (step.norm() > longest_step) step *= longest_step / step.norm();
    if (has_noise && promised < 1) {
      centre_ += frame_ * step;
      return promised < 0.05 + 0.01 * static_cast<double>(size_) * (is_precise_ ? 1 : 4);
    }
    const double gain = search_along(frame_ * step);
    return !has_noise && gain < 1e-7;
  }

  double search_along(const VectorXd& step) {
    constexpr std::array factors{0.0, 0.01, 0.1, 0.3, 0.6, 1.0, 2.0, 4.0};
    const std::size_t repeats = target_.has_noise() ? 16 : 1;
    std::vector<Point> points;
    for (const double factor : factors) points.insert(points.end(), repeats, {as_normals(centre_ + factor * step)});
    target_.evaluate(points);
    std::vector<double> medians;
    for (auto first = points.begin(); first != points.end(); first += static_cast<std::ptrdiff_t>(repeats)) {
      const std::span same(first, repeats);
      std::ranges::sort(same, {}, &Point::log_likelihood);
      medians.push_back(same[repeats / 2].log_likelihood);
    }
    const auto best = std::ranges::max_element(medians);
    centre_ += factors[best - medians.begin()] * step;
    return *best - medians[0];
  }

  // Makes each axis one standard error long, as far as is safe at once. Returns whether they nearly were.
  bool rescale(const Surface& surface) {
    bool is_in_scale = true;
    is_flat_ = VectorXd::Zero(size_);
    for (Index k = 0; k < size_; ++k) {
      const double curvature = surface.curvature[k], room = longest_axis / frame_.col(k).norm();
      const bool is_longest = room < 1.3 && curvature < 1;
      is_in_scale &= is_longest || (curvature > 0.4 && curvature < 2.5);
      is_flat_[k] = is_longest && curvature < flat_curvature;
      const double least = is_longest ? flat_curvature : 0.3;
      frame_.col(k) /= std::sqrt(is_flat_[k] > 0 ? 1 : std::clamp(curvature, least, 100.0));
    }
    return is_in_scale;
  }

  void shorten_axes() {
    for (auto axis : frame_.colwise()) axis *= std::min(1.0, longest_axis / axis.norm());
  }

  FitTarget& target_;
  VectorXd centre_;
  MatrixXd frame_;  // its columns are the axes
  Index size_;
  VectorXd is_flat_ = VectorXd::Ones(size_);
  bool is_precise_ = false;
};

}  // namespace

Normals maximise(FitTarget& target, Spread start, FitSummary& summary) {
  Maximiser maximiser(target, std::move(start));
  if (!maximiser.run()) summary.shortfall = "the search for the maximum has not settled";
  if (maximiser.is_out_of_reach()) summary.shortfall = "the maximum lies far beyond a prior, which must be widened";
  maximiser.estimate(summary.parameters);
  return maximiser.normals();
}

}  // namespace clockrace
