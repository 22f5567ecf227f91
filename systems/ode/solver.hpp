// Solves an initial-value problem step by step: explicitly, or by CVODE while that costs less for the time covered.
#pragma once

#include <clockrace/systems/ode/explicit_stepper.hpp>
#include <clockrace/systems/ode/stepper_choice.hpp>

#include <memory>

namespace clockrace {
namespace ode {
class StiffStepper;
}

class OdeSolver {
 public:
  struct Settings {
    double tolerance = 1e-8;  // of a step's error, as a share of each variable
    double first_output = 0;  // the earliest time after 0 at which values are wanted
    double horizon = 0;
  };

  OdeSolver(const OdeShape& shape, OdeFluxes& fluxes, const Settings& settings);
  ~OdeSolver();

  // Starts a solution from these values at time 0, which does not depend on those before it. Call restart() next.
  void start(std::span<const double> y);
  // Goes on from other values, or with other fluxes. These must be smooth in the time up to `latest`.
  void restart(double time, std::span<const double> y, double latest);

  // The length that the next step would have if only its error limited it.
  double next_length() const;
  // Takes one step, to `stop` at the most. It may be too short to change the time. Returns false if no step will do.
  bool step(double stop);

  double time() const { return time_; }
  // The values at a time within the last step. They hold until the next call.
  std::span<const double> values_at(double time);

  double borrowed_scale() const { return tolerances_.borrowed_scale(); }
  // The work so far, in rough nanoseconds.
  double cost() const { return equations_.cost; }

 private:
  bool change_stepper();
  bool explicit_step(double stop);
  bool stiff_step(double stop);
  void move_origin();
  void advance(double length, double stop, std::span<const double> y);

  Settings settings_;
  ode::Tolerances tolerances_;
  ode::Equations equations_;
  ode::ExplicitStepper explicit_;
  std::unique_ptr<ode::StiffStepper> stiff_;  // made when first needed
  ode::StepperChoice choice_;

  enum class Running { nothing, explicit_steps, stiff_steps };
  Running running_ = Running::nothing;
  double time_ = 0;
  double elapsed_ = 0, last_length_ = 0;  // of the last step's end, from the origin
  double length_ = 0;                     // of the next explicit step
  std::vector<double> y_, between_;
};

}  // namespace clockrace
