// The slopes S flux(t, y), and their Jacobian.
#pragma once

#include <clockrace/systems/ode/problem.hpp>
#include <clockrace/systems/ode/tolerances.hpp>

namespace clockrace::ode {

// A sparse matrix. Each row's columns rise.
struct SparseRows {
  std::vector<int> offsets, columns;
  std::vector<int> diagonal;  // where each row's is, in a Jacobian; its pattern has them all
  std::vector<double> values;

  int size() const { return static_cast<int>(offsets.size()) - 1; }
  void multiply(const double* x, double* product) const;
};

// Steppers count the time from an origin near it, so that a fast transient is resolved however late it comes.
class Equations {
 public:
  Equations(const OdeShape& shape, OdeFluxes& fluxes, const Tolerances& tolerances);

  const OdeShape& shape;
  double origin = 0;
  double latest = 0;  // the fluxes are not asked about a later time, at which they may jump
  double cost = 0;    // of all calls so far, in rough nanoseconds

  // Notes the values from which the next step starts.
  void note_values(std::span<const double> y) { start_ = y; }

  // Returns whether they are all finite.
  bool slopes(double elapsed, const double* y, double* slopes);

  bool has_jacobian() const { return !shape.offsets.empty(); }
  // With the values of the last update.
  const SparseRows& jacobian();
  void update_jacobian(double elapsed, const double* y);

  double slopes_cost() const;
  double jacobian_cost() const;

 private:
  double time(double elapsed) const { return std::min(origin + elapsed, latest); }
  bool add_up(const double* fluxes, double* slopes);
  bool lift_undershoots(const double* y);
  void find_pattern();

  OdeFluxes& fluxes_;
  const Tolerances& tolerances_;
  SparseRows by_variable_;  // S
  SparseRows jacobian_;
  std::vector<int> targets_;  // for each entry of S and each variable that its flux reads, a place in the Jacobian
  std::span<const double> start_;
  std::vector<double> lifted_;
};

}  // namespace clockrace::ode
