// The solver of rate equations, on problems with known solutions.
#include <clockrace/systems/ode/solver.hpp>

#include "catch.hpp"

#include <cmath>
#include <random>

using namespace clockrace;

namespace {

// x' = -rate (x - scale cos t) - scale sin t, so x = scale cos t from that start, at any rate.
struct Follower : OdeFluxes {
  Follower(double stiffness, double size) : rate(stiffness), scale(size) {}

  const double* fluxes(double time, const double* y) override {
    ++calls;
    value = -rate * (y[0] - scale * std::cos(time)) - scale * std::sin(time);
    return &value;
  }
  const double* partials(double, const double*) override {
    value = -rate;
    return &value;
  }

  double rate, scale, value = 0;
  int calls = 0;
};

const OdeShape with_jacobian{1, 1, {{0, 0, 1}}, {0, 1}, {0}};
const OdeShape without_jacobian{1, 1, {{0, 0, 1}}};

// Over ten units of time, at the ends and within the steps, as a share of the scale.
double worst_error(const OdeShape& shape, Follower& problem, double tolerance) {
  constexpr double horizon = 10;
  OdeSolver solver(shape, problem, {tolerance, 1, horizon});
  solver.start(std::array{problem.scale});
  solver.restart(0, std::array{problem.scale}, horizon);
  double worst = 0;
  for (double before = 0; before < horizon; before = solver.time()) {
    REQUIRE(solver.step(horizon));
    for (const double share : {0.3, 0.8, 1.0}) {
      const double time = std::lerp(before, solver.time(), share);
      worst = std::max(worst, std::abs(solver.values_at(time)[0] / problem.scale - std::cos(time)));
    }
  }
  return worst;
}

}  // namespace

TEST_CASE("the error follows the tolerance, at any scale and stiffness", "[ode]") {
  std::mt19937_64 dice(1);
  const auto between = [&](double low, double high) {
    return std::pow(10, std::lerp(low, high, static_cast<double>(dice() % 1001) / 1000));
  };
  for (int trial = 0; trial < 40; ++trial) {
    Follower problem(between(-1, 9), between(-30, 12));
    const double tolerance = between(-10, -4);
    CAPTURE(problem.rate, problem.scale, tolerance);
    const double error = worst_error(trial % 4 == 0 ? without_jacobian : with_jacobian, problem, tolerance);
    CHECK(error < 100 * tolerance);
    CHECK(problem.calls < 30'000);
  }
}

TEST_CASE("the explicit step and its interpolant have the orders 5 and 4", "[ode]") {
  Follower problem(1, 1);
  ode::Tolerances tolerances(1e-8);
  tolerances.start(std::array{1.0});
  ode::Equations equations(with_jacobian, problem, tolerances);
  equations.latest = 10;
  ode::ExplicitStepper stepper(equations, tolerances);
  const auto error = [&](double length, double share) {
    std::array y{std::cos(1.0)};
    stepper.start(1, y);
    stepper.attempt(length);
    stepper.accept();
    stepper.interpolate(share, y);
    return std::abs(y[0] - std::cos(1 + share * length));
  };
  CHECK(std::log2(error(0.1, 1) / error(0.05, 1)) == Approx(6).margin(0.4));
  CHECK(std::log2(error(0.04, 0.3) / error(0.02, 0.3)) == Approx(5).margin(0.4));
}
