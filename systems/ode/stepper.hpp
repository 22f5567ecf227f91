// Steps of dy/dt = S flux(y), with an estimate of their error. Time, if the fluxes use it, is one of the variables.
#pragma once

#include <memory>
#include <span>
#include <vector>

namespace clockrace {

struct OdeShape {
  struct Entry {
    int variable, flux;
    double amount;
  };

  int variables = 0, fluxes = 0;
  std::vector<Entry> stoichiometry;
  // The variables that flux j reads, in rising order, are those from offsets[j] up to offsets[j + 1]. Without any
  // offsets there is no Jacobian, and all steps are explicit.
  std::vector<int> offsets, reads;
  // Operations for one evaluation.
  double flux_cost = 0, partials_cost = 0;
};

// The values that these return may be overwritten by the next call.
class OdeFluxes {
 public:
  virtual ~OdeFluxes() = default;
  virtual const double* fluxes(const double* y) = 0;
  virtual const double* partials(const double* y) = 0;  // beside OdeShape::reads
};

// It takes explicit steps (Dormand and Prince 1980) or, while they cost less for the time that they cover, implicit
// ones: RODAS (Hairer and Wanner 1996), or backward differences if the Jacobian's factors are too full. Costs are
// counted and not timed, so a solution can be reproduced.
class OdeStepper {
 public:
  static constexpr double relative_tolerance = 1e-8, absolute_tolerance = 1e-12;

  OdeStepper(const OdeShape& shape, OdeFluxes& fluxes);
  ~OdeStepper();

  // Forgets all that earlier steps have shown.
  void restart();

  // The present values. Call moved() after changing them.
  std::span<double> values();
  void moved();
  std::span<const double> slopes() const;

  // Tries a step, and returns its error as a multiple of the tolerance; infinity if it is not a number. The last fluxes
  // that it computes are those at its end.
  double attempt(double length);
  // The values at a fraction of the step last tried.
  std::span<const double> within(double fraction);
  void accept();

  // The factor by which the next step's length should differ from that of one with this error.
  double growth(double error) const;
  // Notes the time that the last attempt would cover if only its error limited it, or 0 if it failed.
  void account(double covered);

 private:
  struct Work;
  std::unique_ptr<Work> work_;
};

}  // namespace clockrace
