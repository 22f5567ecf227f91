// The cost of drawing from laws, and of matrix laws by order, in CPU time and relative to a plain scalar loop.
#include <clockrace/systems/matrix/arrival_process.hpp>

#include <fmt/format.h>

#include <cmath>
#include <ctime>
#include <random>

namespace {

using namespace clockrace;

constexpr std::size_t block = 256;
std::array<double, block> out;
Variates variates;
double baseline = 0;

// Nanoseconds for each of the `count` items that `work` makes: the best of five spells of 10 ms.
template <class Work>
double cost(Work work, std::size_t count = block) {
  double best = HUGE_VAL;
  for (int spell = 0; spell < 5; ++spell) {
    const std::clock_t start = std::clock();
    std::size_t calls = 0;
    for (std::size_t more = 1; std::clock() - start < CLOCKS_PER_SEC / 100; calls += more, more *= 2)
      for (std::size_t i = 0; i < more; ++i) work();
    best = std::min(
        best, 1e9 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / static_cast<double>(calls * count));
  }
  return best;
}

template <class Value>
double cost_of_each(Value value) {
  return cost([&] {
    for (double& x : out) x = value();
  });
}

// A two-phase modulated Poisson process, written out with branches.
double scalar_baseline() {
  constexpr double leave[] = {2.5, 0.6}, arrive[] = {2, 0.5};
  int phase = 0;
  return cost_of_each([&] {
    for (double time = 0;; phase ^= 1) {
      time += variates.exponential() / leave[phase];
      if (variates.uniform() * leave[phase] < arrive[phase]) return time;
    }
  });
}

void report_law(const Law& law) {
  const auto age = [&] { return out[0] + (out[1] - out[0]) * variates.uniform(); };
  const double single = cost_of_each([&] { return draw(law, variates); });
  const double bulk = cost([&] { draw_many(law, variates, out); });
  const auto ageing = [&](auto renew) {
    out[0] = inverse_survival(law, 0.9), out[1] = inverse_survival(law, 0.1);
    return cost([&] { out[2] = renew(age()); }, 1);
  };
  const double in_log =
      ageing([&](double x) { return inverse_integrated_hazard(law, integrated_hazard(law, x) + 0.5); });
  const double in_linear = ageing([&](double x) { return inverse_survival(law, survival(law, x) * 0.6); });
  fmt::print("{:<44.44}{:8.1f}{:8.1f}{:10.1f}{:12.1f}\n", call_text(law), single, bulk, in_log, in_linear);
}

// Dense, with about 1.25 jumps to an arrival.
std::vector<Matrix> dense_map(std::size_t order) {
  std::mt19937 engine(order);
  std::vector<Matrix> D(2, Matrix(order, std::vector<double>(order)));
  for (std::size_t i = 0; i < order; ++i) {
    const double scale = (0.5 + 0x1p-30 * engine()) / static_cast<double>(order);
    for (std::size_t j = 0; j < order; ++j) {
      D[0][i][i] -= D[1][i][j] = scale * 0x1p-31 * engine();
      if (j != i) D[0][i][i] -= D[0][i][j] = scale * 0x1p-33 * engine();
    }
  }
  return D;
}

// The same process in a basis where rates are negative, so that it has to be inverted: each matrix becomes T^-1 D T,
// where T is the identity with the first row (-1, 2, 0, ...). T is its own inverse, and T 1 = 1.
std::vector<Matrix> disguised(std::vector<Matrix> D) {
  for (Matrix& M : D) {
    for (auto& row : M) row[1] += 2 * row[0], row[0] = -row[0];
    for (std::size_t j = 0; j < M.size(); ++j) M[0][j] = 2 * M[1][j] - M[0][j];
  }
  return D;
}

template <class Make>
void report_process(std::string_view name, std::size_t order, Make make) {
  const Law law = make();
  ArrivalProcess process(law);
  std::vector<double> phase(phase_size(law));
  start_phase(law, phase);
  const double bulk = cost([&] { process.draw(variates, out); });
  const double single = cost_of_each([&] { return process.next(variates).gap; });
  const double as_clock =
      cost_of_each([&] { return arrive(law, phase, draw(gap_law(law, phase), variates), variates); });
  const double set_up = cost([&] { out[0] = draw(make(), variates); }, 1000);
  fmt::print("{:<4}{:>6}{:8.1f}{:12.2f}{:8.1f}{:10.1f}{:12.0f}\n", name, order, bulk, bulk / baseline, single, as_clock,
             set_up);
}

}  // namespace

int main() {
  baseline = scalar_baseline();
  fmt::print("baseline: {:.1f} ns an arrival\n", baseline);
  fmt::print("making a Weibull law and drawing: {:.1f} ns\n",
             cost_of_each([] { return draw(laws::weibull(2, 10), variates); }));
  fmt::print("\n{:<44}{:>8}{:>8}{:>10}{:>12}\n", "ns", "draw", "bulk", "aged, log", "linear");
  for (const Law& law : {laws::exponential(1),
                         laws::weibull(2, 10),
                         laws::lognormal(0, 0.5),
                         laws::gamma(3, 1),
                         laws::gamma(2.5, 1),
                         laws::gamma(0.3, 1),
                         laws::normal(3, 1),
                         laws::uniform(0, 2),
                         laws::loguniform(1, 9),
                         laws::triangular(0, 1, 3),
                         laws::beta(2.5, 3.5),
                         laws::pareto(2, 1),
                         laws::loglogistic(2, 1),
                         laws::gompertz(0.1, 1),
                         laws::inverse_gaussian(1, 2),
                         laws::frechet(2, 1),
                         laws::rayleigh(1),
                         laws::empirical({1, 2, 3, 5, 8}),
                         laws::piecewise({0, 1}, {1, 2}),
                         laws::mixture({1, 1}, {laws::exponential(1), laws::weibull(2, 10)}),
                         laws::me({2, 0, -1}, {{-1, 0, 0}, {0, -1, 1}, {0, -1, -1}})})
    report_law(law);
  fmt::print("\n{:<4}{:>6}{:>8}{:>12}{:>8}{:>10}{:>12}\n", "ns", "order", "bulk", "/ baseline", "singly", "as clock",
             "set-up, us");
  for (const std::size_t order : {2, 8, 32}) {
    const std::vector<Matrix> D = dense_map(order), R = disguised(D);
    const auto entry = descriptors(laws::map(D)).after_arrival, signed_entry = descriptors(laws::rap(R)).after_arrival;
    report_process("map", order, [&] { return laws::map(D); });
    report_process("rap", order, [&] { return laws::rap(R); });
    report_process("ph", order, [&] { return laws::ph(entry, D[0]); });
    report_process("me", order, [&] { return laws::me(signed_entry, R[0]); });
  }
}
