// The linear systems (I - gamma J) x = b of CVODE's Newton iterations.
#pragma once

#include <clockrace/systems/ode/equations.hpp>
#include <clockrace/systems/ode/sundials.hpp>

#include <sundials/sundials_linearsolver.h>

namespace clockrace::ode {

// They are factored by KLU. If the factors would fill in too much they are solved by GMRES, after an incomplete
// factoring. Without a Jacobian, GMRES goes unaided. The Jacobian's pattern alone decides.
class NewtonSystems {
 public:
  NewtonSystems(Equations& equations, N_Vector like, SUNContext context);
  ~NewtonSystems();

  SUNLinearSolver solver() const { return solver_.get(); }
  SUNMatrix matrix() const { return matrix_.get(); }  // null for GMRES
  bool has_preconditioner() const { return preconditioner_ != nullptr; }

  // Makes the matrix, or else the preconditioner, from the equations' last Jacobian. Returns whether it could.
  bool set_up(double gamma, SUNMatrix matrix);
  void precondition(N_Vector b, N_Vector x);

  // Of one Newton iteration's solution by factors, in rough nanoseconds. All other work adds to the equations' cost.
  double solving_cost() const { return matrix_ ? solving_cost_ : 0; }

 private:
  struct Preconditioner;

  void write_entries(double gamma, double* entries);

  Equations& equations_;
  Owned<SUNMatrix> matrix_;
  Owned<SUNLinearSolver> solver_;
  std::unique_ptr<Preconditioner> preconditioner_;
  double factoring_cost_ = 0, solving_cost_ = 0;
};

}  // namespace clockrace::ode
