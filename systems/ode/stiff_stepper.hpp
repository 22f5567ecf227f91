// Backward differentiation formulas, by CVODE.
#pragma once

#include <clockrace/systems/ode/newton_systems.hpp>

namespace clockrace::ode {

class StiffStepper {
 public:
  StiffStepper(Equations& equations, const Tolerances& tolerances);

  // Starts afresh, with no memory of earlier steps.
  void start(double elapsed, std::span<const double> y, double first_length);

  // Takes one step, to `stop` at the most. Returns false if it cannot, and must then be started again.
  bool step(double stop);

  double elapsed() const { return elapsed_; }
  double next_length() const;
  std::span<const double> values() const { return values_of(y_.get()); }
  // Within the last step.
  void interpolate(double elapsed, std::span<double> y);

 private:
  static StiffStepper& of(void* self) { return *static_cast<StiffStepper*>(self); }
  static int find_slopes(double elapsed, N_Vector y, N_Vector slopes, void* self);
  static int find_weights(N_Vector y, N_Vector weights, void* self);
  static int make_matrix(double elapsed, N_Vector y, N_Vector slopes, SUNMatrix matrix, int may_reuse, int* renewed,
                         double gamma, void* self, N_Vector, N_Vector, N_Vector);
  static int make_preconditioner(double elapsed, N_Vector y, N_Vector slopes, int may_reuse, int* renewed, double gamma,
                                 void* self);
  static int precondition(double, N_Vector, N_Vector, N_Vector b, N_Vector x, double, double, int, void* self);
  static int times_jacobian(N_Vector x, N_Vector product, double, N_Vector, N_Vector, void* self, N_Vector);

  void keep_counts_from_going_negative();
  void measure_noise();

  Equations& equations_;
  const Tolerances& tolerances_;
  Owned<SUNContext> context_;
  Owned<N_Vector> y_, between_;
  NewtonSystems systems_;
  Owned<void*> cvode_;
  double elapsed_ = 0, length_ = 0;
  long steps_ = 0, iterations_ = 0;

  // Rounding leaves a slope uncertain by `noise`, which adds up for a step, or for the time that the variable takes to
  // relax. No tolerance is finer than that, or a difference of large fluxes would hold the steps down for ever.
  std::vector<double> noise_, relaxation_times_;
};

}  // namespace clockrace::ode
