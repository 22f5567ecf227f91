// Metropolis-Hastings steps that are reversible for a multivariate t law, fitted to the posterior. A local step is the
// t-preconditioned Crank-Nicolson proposal (Grumitt, Karamanis and Seljak 2024), and the other is a fresh draw.
#pragma once

#include <clockrace/runtime/fit/target.hpp>

#include <Eigen/Core>

namespace clockrace {

inline Eigen::Map<const Eigen::VectorXd> as_vector(const Normals& normals) {
  return {normals.data(), static_cast<Eigen::Index>(normals.size())};
}
inline Normals as_normals(const Eigen::VectorXd& vector) { return {vector.begin(), vector.end()}; }

Eigen::VectorXd normal_vector(Eigen::Index size, Variates& variates);

// A law's centre, and a lower triangular root of its covariance.
struct Spread {
  Eigen::VectorXd centre;
  Eigen::MatrixXd root;
};
// Of a sample with a column for each value.
Spread spread_of(const Eigen::MatrixXd& sample);

class StepProposal {
 public:
  // At first the reference law is like the prior.
  explicit StepProposal(std::size_t dimensions);

  const Spread& spread() const { return spread_; }
  void fit(std::span<const Point> sample);
  // Makes local steps longer or shorter, by the share of them that were accepted.
  void adapt_step(double acceptance, bool has_noise);

  Normals near(const Normals& from, Variates& variates) const;
  Normals anywhere(Variates& variates) const;

  // The test, for the prior times the likelihood to this power.
  bool accepts(const Point& from, const Point& to, double power, Variates& variates) const;

 private:
  double squared_distance(const Normals& normals) const;
  double log_weight(const Point& point, double power) const;

  Spread spread_;
  double step_ = 0.7;  // at 1 a local step forgets its direction
};

}  // namespace clockrace
