#include <clockrace/systems/matrix/arrival_process.hpp>
#include <clockrace/systems/simd/instruction_set.hpp>

#include <boost/multiprecision/cpp_bin_float.hpp>

#include <numbers>
#include <numeric>
#include <random>

#include "law_support.hpp"

using namespace law_tests;

namespace {

// The density 2 exp(-t) (1 - cos t).
const std::vector<double> wave_entry{2, 0, -1};
const Matrix wave{{-1, 0, 0}, {0, -1, 1}, {0, -1, -1}};

const std::vector<Matrix> alternating{{{-1, 0}, {0, -10}}, {{0.1, 0.9}, {9, 1}}};
const std::vector<Matrix> modulated{{{-3.2, 0.2}, {0.1, -0.6}}, {{3, 0}, {0, 0.5}}};
// The wave and an exponential law, which mostly take turns.
const std::vector<Matrix> rational{{{-1, 0, 0, 0}, {0, -1, 1, 0}, {0, -1, -1, 0}, {0, 0, 0, -4}},
                                   {{0.2, 0, -0.1, 0.9}, {0, 0, 0, 0}, {0.4, 0, -0.2, 1.8}, {7.2, 0, -3.6, 0.4}}};
// Phases 1 and 2 swap a million times between arrivals.
const std::vector<Matrix> stiff{{{-1e6 - 2, 1e6, 0}, {1e6, -1e6 - 0.5, 0}, {0, 0, -8}},
                                {{1, 0, 1}, {0, 0.25, 0.25}, {2, 0, 6}}};
const std::vector<Matrix> marked{{{-3, 1}, {0.5, -1.5}}, {{1, 0}, {0, 0.25}}, {{0.5, 0.5}, {0, 0.75}}};

Matrix erlang_stages(std::size_t order) {
  Matrix A(order, std::vector<double>(order));
  for (std::size_t i = 0; i < order; ++i) {
    A[i][i] = -1;
    if (i + 1 < order) A[i][i + 1] = 1;
  }
  return A;
}

std::vector<double> first_phase(std::size_t order) {
  std::vector<double> entry(order);
  entry[0] = 1;
  return entry;
}

// Rates that are spread over three decades.
std::vector<Matrix> random_map(std::size_t order, unsigned seed) {
  std::mt19937 engine(seed);
  const auto uniform = [&] { return engine() * 0x1p-32; };
  std::vector<Matrix> D(2, Matrix(order, std::vector<double>(order)));
  for (std::size_t i = 0; i < order; ++i) {
    const double scale = std::pow(10, 3 * uniform());
    double total = 0;
    for (std::size_t j = 0; j < order; ++j) {
      if (j != i && uniform() < 0.5) total += D[0][i][j] = scale * uniform();
      total += D[1][i][j] = scale * std::pow(uniform(), 8);
    }
    D[0][i][i] = -total;
  }
  return D;
}

// alpha exp(A x) 1 with 113 bits, by scaling, a Taylor series and squaring.
using Quad = boost::multiprecision::cpp_bin_float_quad;
Quad exact_survival(const std::vector<double>& alpha, const Matrix& A, double age) {
  const std::size_t n = A.size();
  const auto product = [&](const std::vector<Quad>& a, const std::vector<Quad>& b) {
    std::vector<Quad> c(n * n);
    for (std::size_t i = 0; i < n * n; ++i)
      for (std::size_t k = 0; k < n; ++k) c[i] += a[i / n * n + k] * b[k * n + i % n];
    return c;
  };
  double largest = 0;
  for (std::size_t i = 0; i < n * n; ++i) largest = std::max(largest, std::abs(A[i / n][i % n]));
  const int halvings = std::max(0, std::ilogb(largest * age) + 10);
  std::vector<Quad> small(n * n), sum(n * n);
  for (std::size_t i = 0; i < n * n; ++i) small[i] = Quad(A[i / n][i % n]) * std::ldexp(age, -halvings);
  for (int k = 12; k > 0; --k) {
    sum = product(sum, small);
    for (std::size_t i = 0; i < n * n; ++i) sum[i] = sum[i] / k + (i % (n + 1) == 0 ? 1 : 0);
  }
  for (int k = 0; k < halvings; ++k) sum = product(sum, sum);
  Quad survival = 0, mass = 0;
  for (std::size_t i = 0; i < n * n; ++i) survival += alpha[i / n] * sum[i];
  for (const double entry : alpha) mass += entry;
  return survival / mass;
}

double autocorrelation(const std::vector<double>& x, std::size_t lag) {
  const double average = std::accumulate(x.begin(), x.end(), 0.0) / x.size();
  double covariance = 0, variance = 0;
  for (std::size_t i = lag; i < x.size(); ++i) {
    covariance += (x[i] - average) * (x[i - lag] - average);
    variance += (x[i] - average) * (x[i] - average);
  }
  return covariance / variance;
}

void check_descriptors(const Law& law, const std::vector<double>& gaps) {
  const Descriptors d = descriptors(law, 4);
  for (const int power : {1, 2}) {
    double sum = 0;
    for (const double gap : gaps) sum += std::pow(gap, power);
    // The factor 10 allows for correlation between gaps.
    CHECK(sum / gaps.size() ==
          Approx(d.moments[power - 1]).margin(10 * std::sqrt(d.moments[2 * power - 1] / gaps.size())));
  }
  for (const std::size_t lag : {1, 2, 3})
    CHECK(autocorrelation(gaps, lag) == Approx(d.autocorrelations[lag - 1]).margin(6 / std::sqrt(gaps.size())));
}

}  // namespace

TEST_CASE("Matrix quantiles are within 1e-9 of higher precision, from 1e-9 to 1 - 1e-12", "[matrix]") {
  const std::pair<std::vector<double>, Matrix> cases[] = {
      {wave_entry, wave},
      {{1, 0, 0}, erlang_stages(3)},
      {{0.3, 0.7, 0}, {{-1e4, 0, 0}, {0, -2, 1.5}, {0, 0, -0.01}}},
      {{1, 0, 0}, {{-1e6, 1e6, 0}, {0, -1, 1}, {0, 0, -1 - 1e-9}}},
      {{0.5, 0, 0.5}, stiff[0]},
      {{1, 0, 0}, {{-1, 1, 0}, {0, -1, 1}, {0.9, 0, -1}}},
      {{0.2, 0.4, -0.2, 0.6}, {{-1, 0, 0, 0}, {0, -2, 0, 0}, {0, 0, -3, 0}, {0, 0, 0, -1e5}}},
      {first_phase(4), random_map(4, 1)[0]}};
  for (const auto& known : cases) {
    const Law law = laws::me(known.first, known.second);
    for (const double cdf : {1e-9, 1e-6, 0.003, 0.004, 0.5, 0.998, 1 - 1e-6, 1 - 1e-12}) {
      const double age = inverse_integrated_hazard(law, -std::log1p(-cdf));
      const Quad exact = exact_survival(known.first, known.second, age);
      CAPTURE(call_text(law), cdf, age);
      const double missed = static_cast<double>(1 - exact - cdf);
      CHECK(std::abs(missed) / std::exp(log_density(law, age)) < 1e-10 * age);
      CHECK(integrated_hazard(law, age) ==
            within(cdf < 0.5 ? -std::log1p(-cdf - missed) : -std::log(static_cast<double>(exact)), 1e-9));
    }
  }
}

TEST_CASE("A defective matrix of high order gives Erlang's law", "[matrix]") {
  for (const std::size_t order : {1, 8, 32, 50}) {
    const Law law = laws::ph(first_phase(order), erlang_stages(order)), erlang = laws::erlang(order, 1);
    for (const double integrated : {1e-9, 1e-3, 1.0, 27.7, 199.0, 450.0, 5000.0}) {
      CAPTURE(order, integrated);
      const double age = inverse_integrated_hazard(erlang, integrated);
      CHECK(inverse_integrated_hazard(law, integrated) == within(age, 1e-11));
      CHECK(integrated_hazard(law, age) == within(integrated, 1e-10));
      CHECK(hazard(law, age) == within(hazard(erlang, age), 1e-10));
    }
  }
}

TEST_CASE("Matrix laws can be inverted at a zero of the density, and aged without limit", "[matrix]") {
  const Law law = laws::me(wave_entry, wave);
  const double zero = 2 * std::numbers::pi;
  for (const double age : {zero - 1e-2, zero - 1e-4, zero, zero + 1e-3})
    CHECK(inverse_integrated_hazard(law, integrated_hazard(law, age)) == within(age, 1e-5));
  CHECK(integrated_hazard(law, 2000) == within(2000 - std::log(2 - std::cos(2000) + std::sin(2000)), 1e-12));
  // The entry never meets the slow phase.
  const Law fast = laws::ph({0, 1}, {{-1, 0}, {0, -10}});
  for (const double age : {100.0, 1e9}) {
    CHECK(integrated_hazard(fast, age) == within(10 * age, 1e-12));
    CHECK(inverse_integrated_hazard(fast, 10 * age) == within(age, 1e-12));
  }
}

TEST_CASE("Tabulated draws equal the exact inverse", "[matrix]") {
  for (const Law& law : {laws::me(wave_entry, wave), laws::ph({0.5, 0, 0.5}, stiff[0])}) {
    Variates variates({1, 1, 2, 3}), same = variates;
    double worst = 0;
    for (int i = 0; i < 100000; ++i)
      worst = std::max(worst, std::abs(draw(law, variates) / inverse_integrated_hazard(law, same.exponential()) - 1));
    CHECK(worst < 1e-11);
  }
}

TEST_CASE("Descriptors have their known values", "[matrix]") {
  const Descriptors swap = descriptors(laws::map(alternating));
  CHECK(swap.moments[0] == Approx(0.55));
  CHECK(swap.moments[2] == Approx(3.003));
  CHECK(swap.autocorrelations[0] == Approx((0.1405 - 0.3025) / (1.01 - 0.3025)));
  CHECK(swap.autocorrelations[1] == Approx(-0.8 * swap.autocorrelations[0]));
  // With rates a and b, left at r and s, the dispersion is 1 + 2 r s (a - b)^2 / ((r + s)^2 (a s + b r)).
  const Descriptors bursts = descriptors(laws::map(modulated));
  CHECK(bursts.at_any_time[0] == Approx(1.0 / 3));
  CHECK(bursts.after_arrival[0] == Approx(0.75));
  CHECK(bursts.rate == Approx(4.0 / 3));
  CHECK(bursts.dispersion == Approx(1 + 2 * 0.02 * 6.25 / (0.09 * 0.4)));
  const Descriptors stages = descriptors(laws::ph(first_phase(4), erlang_stages(4)));
  CHECK(stages.scv == Approx(0.25));
  CHECK(stages.dispersion == Approx(0.25));
  CHECK(stages.autocorrelations[0] == Approx(0).margin(1e-15));
  CHECK_THAT(describe(laws::map(modulated)), ContainsSubstring("rate 1.33333"));
}

TEST_CASE("Gaps match the descriptors, however they are drawn", "[matrix]") {
  Variates variates({2, 7, 1, 8});
  for (const Law& law : {laws::map(alternating), laws::map(modulated), laws::rap(rational), laws::map(stiff),
                         laws::map(marked), laws::map(random_map(8, 2)), laws::map(random_map(40, 3))}) {
    CAPTURE(call_text(law));
    ArrivalProcess process(law);
    std::vector<double> gaps(phase_size(law) > 8 ? 50001 : 200001), phase(phase_size(law));
    process.draw(variates, gaps);
    check_descriptors(law, gaps);
    for (double& gap : gaps) gap = process.next(variates).gap;
    check_descriptors(law, gaps);
    start_phase(law, phase);
    for (double& gap : gaps) arrive(law, phase, gap = draw(gap_law(law, phase), variates), variates);
    check_descriptors(law, gaps);
  }
}

TEST_CASE("Walked gaps have exponential residuals under the filtered phase", "[matrix]") {
  Variates variates({3, 1, 4, 1});
  const auto residuals = [&](const Law& drawn, const Law& scored) {
    std::vector<double> gaps(30000), phase(phase_size(scored));
    std::vector<int> marks(gaps.size());
    ArrivalProcess(drawn).draw(variates, gaps, marks);
    start_phase(scored, phase);
    for (std::size_t i = 0; i < gaps.size(); ++i) {
      const double integrated = integrated_hazard(gap_law(scored, phase), gaps[i]);
      observe_arrival(scored, phase, gaps[i], marks[i]);
      gaps[i] = integrated;
    }
    return kolmogorov(laws::exponential(1), gaps);
  };
  for (const Law& law : {laws::map(alternating), laws::map(marked), laws::shifted(laws::map(modulated), 2),
                         laws::truncated(laws::map(alternating), 0.1, 2), laws::map(random_map(5, 4))})
    CHECK(residuals(law, law) < kolmogorov_limit);
  // The planted fault: the same gaps without their correlation.
  CHECK(residuals(laws::map({alternating[0], {{0.5, 0.5}, {5, 5}}}), laws::map(alternating)) > kolmogorov_limit);
}

TEST_CASE("Marks come at their rates, and can be scored", "[matrix]") {
  const Law law = Call("map")
                      .matrix("D2", 2, {0.5, 0.5, 0, 0.75})
                      .matrix("D0", 2, {-3, 1, 0.5, -1.5})
                      .matrix("D1", 2, {1, 0, 0, 0.25})
                      .make();
  REQUIRE(mark_count(law) == 2);
  // Phase 1 holds a quarter of the time, so the marks' rates are 7/16 and 13/16.
  Variates variates;
  std::vector<double> gaps(100000), phase(2);
  std::vector<int> marks(gaps.size());
  ArrivalProcess(law).draw(variates, gaps, marks);
  CHECK(std::count(marks.begin(), marks.end(), 2) == Approx(65000).margin(800));
  start_phase(law, phase);
  for (int& mark : marks) mark = arrive(law, phase, draw(gap_law(law, phase), variates), variates);
  CHECK(std::count(marks.begin(), marks.end(), 2) == Approx(65000).margin(800));
  phase = {0, 1};
  CHECK(observe_arrival(law, phase, 0, 2) == Approx(std::log(0.75)));
  CHECK(observe_arrival(law, phase, 1, 3) == -infinity);
}

TEST_CASE("A process starts after an arrival, at any time, or where it is told", "[matrix]") {
  CHECK(ArrivalProcess(laws::map(modulated)).entry()[0] == Approx(0.75));
  CHECK(ArrivalProcess(laws::map(modulated, {.alpha = {0.2, 0.8}})).entry()[0] == Approx(0.2));
  const Law steady = laws::map(modulated, {.stationary = true});
  const Descriptors d = descriptors(steady);
  CHECK(mean(steady) == Approx(d.moments[1] / (2 * d.moments[0])));
}

TEST_CASE("A process reports the phases of its gaps", "[matrix]") {
  Variates variates;
  ArrivalProcess process(laws::map(modulated));
  std::vector<double> gaps(50000);
  std::vector<int> first(gaps.size()), last(gaps.size());
  process.draw(variates, gaps, {}, first, last);
  // An arrival leaves this process in its phase.
  CHECK(std::equal(first.begin() + 1, first.end(), last.begin()));
  CHECK(std::count(first.begin(), first.end(), 0) == Approx(37500).margin(1200));
  CHECK(process.entry()[last.back()] == 1);
  CHECK_THROWS_AS(ArrivalProcess(laws::rap(rational)).draw(variates, gaps, {}, first, last), InputError);
}

TEST_CASE("Rational arrivals are the same on AVX2 and AVX-512, and close on other processors", "[matrix]") {
  const std::string chosen = instruction_set();
  std::vector<double> expected;
  for (const std::string& set : instruction_sets()) {
    use_instruction_set(set);
    Variates variates;
    std::vector<double> gaps(200);
    ArrivalProcess(laws::rap(rational)).draw(variates, gaps);
    if (expected.empty()) expected = gaps;
    for (std::size_t i = 0; i < gaps.size(); ++i) CHECK(gaps[i] == within(expected[i], set == "portable" ? 1e-9 : 0));
  }
  use_instruction_set(chosen);
}

TEST_CASE("Bad matrices are refused with the cause", "[matrix]") {
  const auto refused = [](const std::vector<Matrix>& D, const std::string& words) {
    CHECK_THROWS_WITH(laws::map(D), ContainsSubstring(words));
  };
  refused({{{-1, 0}}, {{1, 0}}}, "must be square");
  refused({alternating[0], {{1}}}, "as large as D0");
  refused({{{-1, 0.5}, {0, -2}}, {{1, 0}, {0, 2}}}, "row 1 sums to 0.5");
  refused({{{NAN}}, {{1}}}, "has the entry nan");
  refused(rational, "use rap");
  refused({{{-1, 0.5}, {0, 0}}, {{0.5, 0}, {0, 0}}}, "phase 2 has no exit");
  refused({{{-2, 1, 0}, {0, -1, 1}, {0, 1, -1}}, {{1, 0, 0}, {0, 0, 0}, {0, 0, 0}}},
          "nothing ever arrives from phase 2");
  refused({{{-1, 0}, {0, -2}}, {{1, 0}, {0, 2}}}, "give alpha");
  refused({erlang_stages(257), erlang_stages(257)}, "1 to 256");
  CHECK_THAT(describe(laws::map({{{-1, 0}, {0, -2}}, {{1, 0}, {0, 2}}}, {.alpha = {0.5, 0.5}})),
             ContainsSubstring("not unique"));

  CHECK_THROWS_WITH(laws::ph(wave_entry, wave), ContainsSubstring("use me"));
  CHECK_THROWS_WITH(laws::ph({1, 0}, {{-1, 2}, {0, -1}}), ContainsSubstring("row 1 of A sums to 1"));
  CHECK_THROWS_WITH(laws::ph({0.5, 0.4}, erlang_stages(2)), ContainsSubstring("alpha must sum to 1"));
  CHECK_THROWS_WITH(laws::ph({1}, erlang_stages(2)), ContainsSubstring("alpha has 1 entries"));
  CHECK_THROWS_WITH(laws::me({1}, {{1}}), ContainsSubstring("may never end"));
  CHECK_THROWS_WITH(laws::me({1, 0}, {{0, 1}, {-1, 0}}), ContainsSubstring("may never end"));
  CHECK_THROWS_WITH(laws::me({-1, 2}, {{-1, 0}, {0, -2}}), ContainsSubstring("density goes negative"));
  // 1 - 1.00001 cos(t + 0.1) is below 0 only within 0.005 of its minima.
  const double cosine = 1.00001 * std::cos(0.1), sine = 1.00001 * std::sin(0.1), mass = 1 - cosine / 2 + sine / 2;
  CHECK_THROWS_WITH(laws::me({1 / mass, sine / 2 / mass, -cosine / 2 / mass}, wave),
                    ContainsSubstring("near the age 6.18"));
  // The first gap is sound, but it leads to the entry (-1, 2).
  CHECK_THROWS_WITH(laws::rap({{{-1, 0}, {0, -2}}, {{-1, 2}, {-2, 4}}}, {.alpha = {1, 0}}),
                    ContainsSubstring("after the first"));
}
