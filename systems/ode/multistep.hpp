// Stiff steps for a system whose Jacobian fills in too much to be factored. Only stepper.cpp includes this.
#pragma once

#include <Eigen/IterativeLinearSolvers>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

namespace clockrace::ode {

using Vector = Eigen::VectorXd;
using ByRows = Eigen::SparseMatrix<double, Eigen::RowMajor>;

// A preconditioner (D + L) D^-1 (D + U), with the matrix's own triangles and the diagonal that makes its diagonal
// right.
//. It is exact for a fast reversible pair, and costs no more to set up than to apply.
class DiagonalIlu {
 public:
  template <class Matrix>
  DiagonalIlu& compute(const Matrix& matrix) {
    factors_ = matrix;
    if (mirrors_.empty()) find_mirrors();
    pivots_.resize(factors_.rows());
    double* values = factors_.valuePtr();
    auto mirror = mirrors_.begin();
    for (int row = 0; row < factors_.rows(); ++row) {
      double& own = factors_.coeffRef(row, row);
      double pivot = own;
      for (; mirror->row == row; ++mirror)
        pivot -= values[mirror->below] * values[mirror->above] / pivots_[mirror->column];
      pivots_[row] = own = pivot > 0 ? pivot : 1;
    }
    return *this;
  }

  Vector solve(Vector x) const {
    factors_.triangularView<Eigen::Lower>().solveInPlace(x);
    x.array() *= pivots_.array();
    factors_.triangularView<Eigen::Upper>().solveInPlace(x);
    return x;
  }

  static Eigen::ComputationInfo info() { return Eigen::Success; }

 private:
  // Where an entry below the diagonal, and its mirror image above, are stored.
  struct Mirror {
    int row, column, below, above;
  };

  // The pattern never changes.
  void find_mirrors() {
    const int *starts = factors_.outerIndexPtr(), *columns = factors_.innerIndexPtr();
    for (int row = 0; row < factors_.rows(); ++row) {
      for (int k = starts[row]; columns[k] < row; ++k) {
        const int *end = columns + starts[columns[k] + 1],
                  *above = std::lower_bound(columns + starts[columns[k]], end, row);
        if (above != end && *above == row) mirrors_.push_back({row, columns[k], k, static_cast<int>(above - columns)});
      }
    }
    mirrors_.push_back({-1});
  }

  ByRows factors_;
  Vector pivots_;
  std::vector<Mirror> mirrors_;
};

// Solves (I - J / shift) x = b by BiCGSTAB, to a few digits in the given units.
class KrylovSolver {
 public:
  void set_jacobian(const ByRows& jacobian) {
    ByRows diagonal(jacobian.rows(), jacobian.cols());
    diagonal.setIdentity();
    matrix_ = jacobian_ = jacobian + 0.0 * diagonal;
  }

  void prepare(double shift, const Vector& units) {
    constexpr int most_iterations = 60;
    const int *starts = matrix_.outerIndexPtr(), *columns = matrix_.innerIndexPtr();
    for (int row = 0; row < matrix_.rows(); ++row) {
      const double factor = -1 / (shift * units[row]);
      for (int k = starts[row]; k < starts[row + 1]; ++k)
        matrix_.valuePtr()[k] = factor * jacobian_.valuePtr()[k] * units[columns[k]] + (columns[k] == row);
    }
    solver_.setTolerance(0.01).setMaxIterations(most_iterations).compute(matrix_);
    passes_ += 3;
  }

  bool solve(const Vector& b, Vector& x) {
    x = solver_.solve(b);
    passes_ += 1 + 5 * static_cast<double>(solver_.iterations());
    return solver_.info() == Eigen::Success;
  }

  // About what solve() would give.
  Vector estimate(const Vector& b) const { return solver_.preconditioner().solve(b); }

  // Since the last call, in the operations of an expression.
  double take_cost() { return std::exchange(passes_, 0) * static_cast<double>(matrix_.nonZeros()); }

 private:
  ByRows jacobian_, matrix_;
  Eigen::BiCGSTAB<ByRows, DiagonalIlu> solver_;
  double passes_ = 0;
};

// Backward differentiation formulas of order 1 to 5, for steps of any length. The past is the polynomial through the
// last points, in Newton's form. A step moves that polynomial's value at its end by some d, and so its slope by shift *
// d, while it stays on `order` of the points.
class BackwardDifferences {
 public:
  static constexpr int highest_order = 5;

  const Vector& latest() const { return past_[0]; }

  // The first point counts twice, with its slope.
  void start(const Vector& y, const Vector& slope) {
    past_[0] = y;
    past_[1] = slope;
    ages_ = {};
    points_ = 2;
    order_ = next_order_ = 1;
    steps_at_order_ = 0;
  }

  // Extrapolates, and returns the shift.
  double predict(double length, Vector& y, Vector& slope) {
    length_ = length;
    y = past_[0];
    slope.setZero(y.size());
    double basis = 1, shift = 0;
    for (int k = 1; k <= order_; ++k) {
      basis *= length + ages_[k - 1];
      shift += 1 / (length + ages_[k - 1]);
      y += basis * past_[k];
      slope += basis * shift * past_[k];
    }
    return shift;
  }

  // The error of a step that ends at y, in the given units. It also chooses the next order and length.
  double judge(const Vector& y, const Vector& units) {
    trial_[0] = y;
    const int count = std::min(points_, order_ + 2);
    for (int k = 1; k <= count; ++k) trial_[k] = (trial_[k - 1] - past_[k - 1]) / (length_ + ages_[k - 1]);
    const double own = error_at(order_, units);
    next_order_ = order_;
    growth_ = growth_at(order_, own);
    for (const int order : {order_ - 1, order_ + 1}) {
      if (order < 1 || order > highest_order || order >= count ||
          (own <= 1 ? steps_at_order_ < order_ : order > order_))
        continue;
      const double growth = 0.95 * growth_at(order, error_at(order, units));
      if (growth <= growth_) continue;
      growth_ = growth;
      next_order_ = order;
    }
    if (own > 1) set_order();
    // The higher formulas are stable only while the length changes gently.
    growth_ = std::clamp(growth_, 0.1, own > 1 ? 0.9 : order_ == 1 ? 4.0 : order_ == 2 ? 2.0 : 1.3);
    trial_points_ = count + 1;
    return own;
  }

  double growth() const { return growth_; }

  void accept() {
    past_.swap(trial_);
    points_ = trial_points_;
    for (int k = points_ - 1; k > 0; --k) ages_[k] = ages_[k - 1] + length_;
    ++steps_at_order_;
    set_order();
  }

 private:
  static constexpr int most_points = highest_order + 3;

  double error_at(int order, const Vector& units) const {
    double factor = length_;
    for (int k = 0; k < order; ++k) factor *= length_ + ages_[k];
    return factor * trial_[order + 1].cwiseQuotient(units).lpNorm<Eigen::Infinity>();
  }

  static double growth_at(int order, double error) { return 0.85 * std::pow(error, -1.0 / (order + 1)); }

  void set_order() {
    if (std::exchange(order_, next_order_) != next_order_) steps_at_order_ = 0;
  }

  std::array<Vector, most_points> past_, trial_;  // divided differences
  std::array<double, most_points> ages_{};        // of the points, from the latest
  int points_ = 0, trial_points_ = 0, order_ = 1, next_order_ = 1, steps_at_order_ = 0;
  double length_ = 0, growth_ = 1;
};

}  // namespace clockrace::ode
