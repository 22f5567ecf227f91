#include <clockrace/systems/ode/stepper.hpp>

#include <clockrace/systems/ode/multistep.hpp>

#include <Eigen/LU>
#include <Eigen/OrderingMethods>
#include <Eigen/SparseLU>

#include <array>
#include <cmath>
#include <optional>
#include <utility>

namespace clockrace {
namespace {

using ode::ByRows, ode::Vector;
using ByColumns = Eigen::SparseMatrix<double>;

// The last row of each tableau gives the step's end.
namespace dormand_prince {
constexpr double a[6][6]{{1.0 / 5},
                         {3.0 / 40, 9.0 / 40},
                         {44.0 / 45, -56.0 / 15, 32.0 / 9},
                         {19372.0 / 6561, -25360.0 / 2187, 64448.0 / 6561, -212.0 / 729},
                         {9017.0 / 3168, -355.0 / 33, 46732.0 / 5247, 49.0 / 176, -5103.0 / 18656},
                         {35.0 / 384, 0, 500.0 / 1113, 125.0 / 192, -2187.0 / 6784, 11.0 / 84}};
constexpr double error[7]{71.0 / 57600, 0, -71.0 / 16695, 71.0 / 1920, -17253.0 / 339200, 22.0 / 525, -1.0 / 40};
}  // namespace dormand_prince

// Stage i solves (I / (gamma h) - J) k_i = f(y + sum a_ij k_j) + sum c_ij k_j / h. The last stage is the error.
namespace rodas {
constexpr double gamma = 0.25;
constexpr double a[6][6]{{1.544},
                         {0.9466785280815826, 0.2557011698983284},
                         {3.314825187068521, 2.896124015972201, 0.9986419139977817},
                         {1.221224509226641, 6.019134481288629, 12.53708332932085, -0.6878860361058950},
                         {1.221224509226641, 6.019134481288629, 12.53708332932085, -0.6878860361058950, 1},
                         {1.221224509226641, 6.019134481288629, 12.53708332932085, -0.6878860361058950, 1, 1}};
constexpr double c[5][5]{
    {-5.6688},
    {-2.430093356833875, -0.2063599157091915},
    {-0.1073529058151375, -9.594562251023355, -20.47028614809616},
    {7.496443313967647, -10.24680431464352, -33.99990352819905, 11.70890893206160},
    {8.083246795921522, -7.981132988064893, -31.52159432874371, 16.31930543123136, -6.058818238834054}};
}  // namespace rodas

enum class Formula { dormand_prince, rosenbrock, multistep };

// Solves (shift I - J) x = b.
class ShiftedSolver {
 public:
  // Returns whether the matrix is regular. Its pattern must be the same at every call.
  bool factor(const ByColumns& jacobian, double shift) {
    const auto size = static_cast<double>(jacobian.rows());
    ByColumns identity(jacobian.rows(), jacobian.cols());
    identity.setIdentity();
    const ByColumns matrix = shift * identity - jacobian;
    is_dense_ = size <= most_dense;
    if (is_dense_) {
      dense_.compute(Eigen::MatrixXd(matrix));
      cost_ = size * size * (size / 12 + 3);
      return true;
    }
    if (order_.size() == 0) analyse(matrix);
    sparse_.factorize(ordered(matrix));
    if (sparse_.info() != Eigen::Success) return false;
    const auto entries = static_cast<double>(sparse_.nnzL() + sparse_.nnzU());
    cost_ = entries * (entries / size / 8 + 15);
    return true;
  }

  void solve(const Vector& b, Vector& x) const {
    if (is_dense_) {
      x = dense_.solve(b);
    } else {
      x = order_ * sparse_.solve(Vector(order_.transpose() * b)).eval();
    }
  }

  // Of the last factoring and six solutions, in the operations of an expression.
  double cost() const { return cost_; }

 private:
  static constexpr double most_dense = 100;

  ByColumns ordered(const ByColumns& matrix) const { return ByColumns(order_.transpose() * matrix) * order_; }

  // A net's Jacobian has a strong diagonal and a nearly symmetric pattern. Ordering rows and columns alike, and keeping
  // to the diagonal for pivots, gives far less fill than the solver's default.
  void analyse(const ByColumns& matrix) {
    Eigen::AMDOrdering<int>()(matrix, order_);
    sparse_.isSymmetric(true);
    sparse_.setPivotThreshold(1e-3);
    sparse_.analyzePattern(ordered(matrix));
  }

  Eigen::PartialPivLU<Eigen::MatrixXd> dense_;
  Eigen::SparseLU<ByColumns, Eigen::NaturalOrdering<int>> sparse_;
  Eigen::PermutationMatrix<Eigen::Dynamic> order_;
  bool is_dense_ = true;
  double cost_ = 0;
};

// Whenever explicit steps have used up a budget, implicit ones get a trial. They stay until they have wasted a part of
// that budget, compared with the explicit ones' last pace. Then the budget grows, so trials cost little in all.
class MethodChoice {
 public:
  explicit MethodChoice(double guessed_cost = 0) : budget_(steps_in_budget * guessed_cost) {}

  bool implicit() const { return implicit_; }

  void account(double cost, double covered) {
    if (!implicit_) {
      spent_ += cost;
      recent_cost_ = memory * recent_cost_ + cost;
      recent_time_ = memory * recent_time_ + covered;
      if (spent_ > budget_ && recent_time_ > 0) turn();
      return;
    }
    spent_ = std::max(0.0, spent_ + cost - covered * recent_cost_ / recent_time_);
    if (spent_ < budget_ / 3) return;
    budget_ = std::max(3 * budget_, steps_in_budget / 2 * cost);
    turn();
  }

 private:
  static constexpr double steps_in_budget = 50, memory = 0.9;

  void turn() {
    implicit_ = !implicit_;
    spent_ = 0;
  }

  bool implicit_ = false;
  double budget_, spent_ = 0, recent_cost_ = 0, recent_time_ = 0;
};

}  // namespace

struct OdeStepper::Work {
  Work(const OdeShape& given, OdeFluxes& functions)
      : shape(given), fluxes(functions), stoichiometry(given.variables, given.fluxes), y(given.variables) {
    std::vector<Eigen::Triplet<double>> entries;
    for (const OdeShape::Entry& entry : shape.stoichiometry)
      entries.emplace_back(entry.variable, entry.flux, entry.amount);
    stoichiometry.setFromTriplets(entries.begin(), entries.end());
    explicit_cost = 6 * (shape.flux_cost + static_cast<double>(entries.size()) + 3.0 * shape.variables);
    jacobian_cost = shape.partials_cost + 20 * static_cast<double>(shape.reads.size()) + 1000;
  }

  void slope_at(const Vector& point, Vector& slope) {
    slope.noalias() = stoichiometry * Eigen::Map<const Vector>(fluxes.fluxes(point.data()), shape.fluxes);
  }

  // sum += factor * (weights . stages)
  void add_stages(Vector& sum, const double* weights, int count, double factor) const {
    for (int j = 0; j < count; ++j) sum += factor * weights[j] * stages[j];
  }

  void explicit_step() {
    cost += explicit_cost;
    stages[0] = f;
    for (int i = 1; i <= 6; ++i) {
      add_stages(next = y, dormand_prince::a[i - 1], i, h);
      slope_at(next, stages[i]);
    }
    next_f = stages[6];
    add_stages(error.setZero(y.size()), dormand_prince::error, 7, h);
  }

  // A partial derivative that is not finite belongs to a part that is switched off, or to the very edge of a domain.
  void update_jacobian() {
    const auto count = static_cast<Eigen::Index>(shape.reads.size());
    const Vector values = Eigen::Map<const Vector>(fluxes.partials(y.data()), count).unaryExpr([](double x) {
      return std::isfinite(x) ? x : 0.0;
    });
    const ByRows partials = Eigen::Map<const ByRows>(shape.fluxes, shape.variables, count, shape.offsets.data(),
                                                     shape.reads.data(), values.data());
    jacobian = stoichiometry * partials;
    cost += jacobian_cost;
  }

  bool rosenbrock_step() {
    if (!std::exchange(jacobian_fresh, true)) update_jacobian();
    const bool regular = solver.factor(jacobian, 1 / (rodas::gamma * h));
    cost += explicit_cost + solver.cost();
    if (!regular) return false;
    solver.solve(f, stages[0]);
    for (int i = 1; i <= 6; ++i) {
      add_stages(next = y, rodas::a[i - 1], i, 1);
      slope_at(next, next_f);
      if (i == 6) break;
      add_stages(next_f, rodas::c[i - 1], i, 1 / h);
      solver.solve(next_f, stages[i]);
    }
    error = stages[5];
    return true;
  }

  // It goes by the pattern alone, so that a replicate does not depend on those before it.
  bool fills_in() {
    constexpr double most_explicit_steps = 30;
    if (!factoring_cost) {
      update_jacobian();
      solver.factor(0.0 * jacobian, 1);
      factoring_cost = solver.cost();
    }
    return *factoring_cost > most_explicit_steps * explicit_cost;
  }

  Vector units_at(const Vector& point) const { return absolute_tolerance + relative_tolerance * point.array().abs(); }

  // Newton's method on slope + shift * d = f(predicted + d). Returns whether it has converged.
  bool correct(const Vector& units) {
    constexpr int most_turns = 3;
    constexpr double small_correction = 0.2;
    Vector &slope = stages[0], &residual = stages[1], &correction = stages[2];
    const double shift = differences.predict(h, next, slope);
    krylov.prepare(shift, units);
    for (int turn = 0;; ++turn) {
      slope_at(next, next_f);
      cost += explicit_cost / 6;
      residual = (next_f - slope).cwiseQuotient(units) / shift;
      if (!residual.allFinite()) return false;
      if (turn > 0 && krylov.estimate(residual).lpNorm<Eigen::Infinity>() < small_correction) return true;
      if (turn == most_turns) return false;
      if (!krylov.solve(residual, correction)) return ++krylov_failures, false;
      next += correction.cwiseProduct(units);
      slope += shift * correction.cwiseProduct(units);
    }
  }

  void begin_multistep() {
    differences.start(y, f);
    rejections = 0;
    jacobian_age = oldest_jacobian;
    jacobian_fresh = false;
  }

  double multistep() {
    constexpr int most_rejections = 3;
    // After a jump, the past says nothing.
    if (++rejections > most_rejections ||
        (y - differences.latest()).cwiseQuotient(units_at(y)).lpNorm<Eigen::Infinity>() > 10)
      differences.start(y, f);
    if (++jacobian_age > oldest_jacobian && !std::exchange(jacobian_fresh, true)) {
      update_jacobian();
      krylov.set_jacobian(jacobian);
      jacobian_age = 0;
    }
    const bool converged = correct(units_at(y));
    cost += krylov.take_cost();
    if (converged) return differences.judge(next, units_at(y.cwiseAbs().cwiseMax(next.cwiseAbs())));
    jacobian_age = oldest_jacobian;
    return HUGE_VAL;
  }

  Formula choose_formula() {
    constexpr int most_krylov_failures = 20;
    if (!choice.implicit()) return Formula::dormand_prince;
    return krylov_failures < most_krylov_failures && fills_in() ? Formula::multistep : Formula::rosenbrock;
  }

  const OdeShape& shape;
  OdeFluxes& fluxes;
  ByRows stoichiometry;
  ByColumns jacobian;
  bool jacobian_fresh = false;
  ShiftedSolver solver;
  std::optional<double> factoring_cost;
  ode::KrylovSolver krylov;
  ode::BackwardDifferences differences;
  static constexpr int oldest_jacobian = 40;  // in attempts
  int jacobian_age = 0, rejections = 0, krylov_failures = 0;
  MethodChoice choice;
  Formula formula = Formula::dormand_prince;
  double explicit_cost = 0, jacobian_cost = 0;
  double h = 0, cost = 0;  // of the last attempt
  Vector y, f, next, next_f, error, between;
  std::array<Vector, 7> stages;
};

OdeStepper::OdeStepper(const OdeShape& shape, OdeFluxes& fluxes) : work_(std::make_unique<Work>(shape, fluxes)) {}
OdeStepper::~OdeStepper() = default;

void OdeStepper::restart() {
  work_->formula = Formula::dormand_prince;
  work_->krylov_failures = 0;
  work_->choice =
      MethodChoice(work_->shape.offsets.empty() ? HUGE_VAL : work_->explicit_cost + 3 * work_->jacobian_cost);
}

std::span<double> OdeStepper::values() { return {work_->y.data(), static_cast<std::size_t>(work_->y.size())}; }
std::span<const double> OdeStepper::slopes() const {
  return {work_->f.data(), static_cast<std::size_t>(work_->f.size())};
}

void OdeStepper::moved() {
  work_->slope_at(work_->y, work_->f);
  work_->jacobian_fresh = false;
}

double OdeStepper::attempt(double length) {
  Work& w = *work_;
  w.h = length;
  const Formula before = std::exchange(w.formula, w.choose_formula());
  w.cost = 0;
  if (w.formula == Formula::multistep) {
    if (before != w.formula) w.begin_multistep();
    return w.multistep();
  }
  if (w.formula == Formula::dormand_prince) w.explicit_step();
  if (w.formula == Formula::rosenbrock && !w.rosenbrock_step()) return HUGE_VAL;
  if (!w.next.allFinite() || !w.next_f.allFinite() || !w.error.allFinite()) return HUGE_VAL;
  return (w.error.array().abs() /
          (absolute_tolerance + relative_tolerance * w.y.array().abs().max(w.next.array().abs())))
      .maxCoeff();
}

// Hermite's cubic.
std::span<const double> OdeStepper::within(double x) {
  Work& w = *work_;
  const double rest = 1 - x;
  w.between =
      rest * rest * ((1 + 2 * x) * w.y + x * w.h * w.f) + x * x * ((1 + 2 * rest) * w.next - rest * w.h * w.next_f);
  return {w.between.data(), static_cast<std::size_t>(w.between.size())};
}

void OdeStepper::accept() {
  if (work_->formula == Formula::multistep) work_->differences.accept();
  work_->rejections = 0;
  work_->y.swap(work_->next);
  work_->f.swap(work_->next_f);
  work_->jacobian_fresh = false;
}

double OdeStepper::growth(double error) const {
  if (work_->formula == Formula::multistep) return error < HUGE_VAL ? work_->differences.growth() : 0.3;
  return std::clamp(0.9 * std::pow(error, work_->formula == Formula::rosenbrock ? -1.0 / 4 : -1.0 / 5), 0.1, 6.0);
}

void OdeStepper::account(double covered) { work_->choice.account(work_->cost, covered); }

}  // namespace clockrace
