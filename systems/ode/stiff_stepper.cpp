#include <clockrace/systems/ode/stiff_stepper.hpp>

#include <cvode/cvode.h>

#include <utility>

namespace clockrace::ode {
namespace {

// What a function returns to CVODE: it then tries a shorter step.
constexpr int recoverable = 1;

// A failed step is not an error of the run, so nothing is printed.
void silence([[maybe_unused]] void* cvode, [[maybe_unused]] SUNContext context) {
#if SUNDIALS_VERSION_MAJOR >= 7
  SUNContext_ClearErrHandlers(context);
#else
  CVodeSetErrFile(cvode, nullptr);
#endif
  CVodeSetMaxHnilWarns(cvode, -1);
}

}  // namespace

StiffStepper::StiffStepper(Equations& equations, const Tolerances& tolerances)
    : equations_(equations),
      tolerances_(tolerances),
      context_(make_context()),
      y_(make_vector(equations.shape.variables, context_.get())),
      between_(make_vector(equations.shape.variables, context_.get())),
      systems_(equations, y_.get(), context_.get()),
      cvode_(own(CVodeCreate(CV_BDF, context_.get()), [](void* old) { CVodeFree(&old); })),
      noise_(equations.shape.variables),
      relaxation_times_(noise_) {
  void* cvode = cvode_.get();
  silence(cvode, context_.get());
  N_VConst(0, y_.get());
  if (CVodeInit(cvode, find_slopes, 0, y_.get()) != CV_SUCCESS) throw std::bad_alloc();
  CVodeSetUserData(cvode, this);
  CVodeWFtolerances(cvode, find_weights);
  if (CVodeSetLinearSolver(cvode, systems_.solver(), systems_.matrix()) != CV_SUCCESS) throw std::bad_alloc();
  if (systems_.matrix()) CVodeSetLinSysFn(cvode, make_matrix);
  if (systems_.has_preconditioner()) {
    CVodeSetPreconditioner(cvode, make_preconditioner, precondition);
    CVodeSetJacTimes(cvode, nullptr, times_jacobian);
  }
  // GMRES measures in the 2-norm, which bounds the maximum as it is.
  CVodeSetLSNormFactor(cvode, 1);
  keep_counts_from_going_negative();
}

void StiffStepper::keep_counts_from_going_negative() {
  if (equations_.shape.counts.empty()) return;
  N_VConst(0, between_.get());
  for (const int k : equations_.shape.counts) values_of(between_.get())[k] = 1;
  CVodeSetConstraints(cvode_.get(), between_.get());
}

int StiffStepper::find_slopes(double elapsed, N_Vector y, N_Vector slopes, void* self) {
  return of(self).equations_.slopes(elapsed, NV_DATA_S(y), NV_DATA_S(slopes)) ? 0 : recoverable;
}

int StiffStepper::find_weights(N_Vector y, N_Vector weights, void* self) {
  const StiffStepper& stepper = of(self);
  const std::span<const double> values = values_of(y);
  for (std::size_t k = 0; k < values.size(); ++k) {
    const double noise = stepper.noise_[k] * std::min(stepper.length_, stepper.relaxation_times_[k]);
    NV_DATA_S(weights)[k] = 1 / (stepper.tolerances_.allowed_error(k, values[k]) + noise);
  }
  return 0;
}

int StiffStepper::make_matrix(double elapsed, N_Vector y, N_Vector, SUNMatrix matrix, int may_reuse, int* renewed,
                              double gamma, void* self, N_Vector, N_Vector, N_Vector) {
  *renewed = !may_reuse;
  if (!may_reuse) of(self).equations_.update_jacobian(elapsed, NV_DATA_S(y));
  return of(self).systems_.set_up(gamma, matrix) ? 0 : recoverable;
}

int StiffStepper::make_preconditioner(double elapsed, N_Vector y, N_Vector slopes, int may_reuse, int* renewed,
                                      double gamma, void* self) {
  return make_matrix(elapsed, y, slopes, nullptr, may_reuse, renewed, gamma, self, nullptr, nullptr, nullptr);
}

int StiffStepper::precondition(double, N_Vector, N_Vector, N_Vector b, N_Vector x, double, double, int, void* self) {
  of(self).systems_.precondition(b, x);
  return 0;
}

int StiffStepper::times_jacobian(N_Vector x, N_Vector product, double, N_Vector, N_Vector, void* self, N_Vector) {
  Equations& equations = of(self).equations_;
  equations.jacobian().multiply(NV_DATA_S(x), NV_DATA_S(product));
  equations.cost += static_cast<double>(equations.jacobian().values.size());
  return 0;
}

// A slope's terms are about as large as the sum of |J y| over its row.
void StiffStepper::measure_noise() {
  constexpr double rounding = 0x1p-49;
  const SparseRows& jacobian = equations_.jacobian();
  const std::span<const double> y = values();
  for (int row = 0; row < jacobian.size(); ++row) {
    double terms = 0;
    for (int entry = jacobian.offsets[row]; entry < jacobian.offsets[row + 1]; ++entry)
      terms += std::abs(jacobian.values[entry] * y[jacobian.columns[entry]]);
    noise_[row] = rounding * terms;
    relaxation_times_[row] = 1 / std::abs(jacobian.values[jacobian.diagonal[row]]);
  }
}

void StiffStepper::start(double elapsed, std::span<const double> y, double first_length) {
  std::ranges::copy(y, NV_DATA_S(y_.get()));
  std::ranges::fill(noise_, 0);
  elapsed_ = elapsed;
  length_ = first_length;
  steps_ = iterations_ = 0;
  CVodeReInit(cvode_.get(), elapsed, y_.get());
  CVodeSetInitStep(cvode_.get(), first_length);
}

bool StiffStepper::step(double stop) {
  constexpr long steps_between_measures = 8;
  constexpr double own_cost = 1500, own_cost_by_variable = 40;
  length_ = next_length();
  CVodeSetStopTime(cvode_.get(), stop);
  const bool stepped = CVode(cvode_.get(), stop, y_.get(), &elapsed_, CV_ONE_STEP) >= CV_SUCCESS;
  const long before = iterations_;
  CVodeGetNumNonlinSolvIters(cvode_.get(), &iterations_);
  equations_.cost += own_cost + own_cost_by_variable * equations_.shape.variables +
                     static_cast<double>(iterations_ - before) * systems_.solving_cost();
  if (stepped && equations_.has_jacobian() && steps_ % steps_between_measures == 0) measure_noise();
  ++steps_;
  return stepped;
}

double StiffStepper::next_length() const {
  double length = length_;
  if (steps_ > 0) CVodeGetCurrentStep(cvode_.get(), &length);
  return length;
}

void StiffStepper::interpolate(double elapsed, std::span<double> y) {
  CVodeGetDky(cvode_.get(), elapsed, 0, between_.get());
  std::ranges::copy(values_of(between_.get()), y.begin());
}

}  // namespace clockrace::ode
