#include <clockrace/systems/laws/matrix/ladder.hpp>

#include <clockrace/systems/laws/matrix/polynomial.hpp>
#include <clockrace/systems/simd/targets.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "clockrace/systems/laws/matrix/ladder.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

// No sum runs across lanes, so the results are the same at every vector width.
HWY_BEFORE_NAMESPACE();
namespace clockrace::matrix::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<double, Padded::width>;

// One SIMD vector of v M.
HWY_INLINE hn::Vec<Tag> columns(const double* v, const Padded& M, std::size_t first) {
  const Tag d;
  const double* row = M.values.data() + first;
  auto sum = hn::Mul(hn::Set(d, v[0]), hn::Load(d, row));
  for (std::size_t i = 1; i < M.rows; ++i) sum = hn::MulAdd(hn::Set(d, v[i]), hn::Load(d, row += M.stride), sum);
  return sum;
}

HWY_INLINE double column(const double* v, const Padded& M, std::size_t j) {
  double sum = 0;
  for (std::size_t i = 0; i < M.rows; ++i) sum += v[i] * M.values[i * M.stride + j];
  return sum;
}

HWY_INLINE void times(const double* v, const Padded& M, double* out) {
  for (std::size_t j = 0, end = M.stride; j < end; j += hn::Lanes(Tag())) hn::Store(columns(v, M, j), Tag(), out + j);
}

// A row vector on its way down the ladder.
class Descent {
 public:
  HWY_INLINE Descent(const Ladder& ladder, const double* entry) : ladder_(ladder), v_(entry) {}

  HWY_INLINE const double* vector() const { return v_; }

  HWY_INLINE void step(const Ladder::Level& level, unsigned digit) {
    if (ladder_.order <= Ladder::largest_dense_order) return apply(level.steps[digit]);
    for (; digit != 0; digit &= digit - 1) apply(level.steps[digit & -digit]);
  }

  HWY_INLINE Polynomial leaving() const {
    Polynomial mass;
    times(v_, ladder_.leaving, mass.c.data());
    return mass;
  }

  // out = v exp(A fraction cell), by Horner's rule.
  HWY_INLINE void finish(double fraction, double* out) const {
    const Tag d;
    const std::size_t block = ladder_.powers.stride / Polynomial::terms;
    for (std::size_t j = 0; j < block; j += hn::Lanes(d)) {
      auto sum = hn::Zero(d);
      for (std::size_t power = Polynomial::terms; power-- > 0;)
        sum = hn::MulAdd(sum, hn::Set(d, fraction), columns(v_, ladder_.powers, power * block + j));
      hn::Store(sum, d, out + j);
    }
  }

 private:
  HWY_INLINE void apply(const Padded& M) {
    double* next = buffers_[spare_ ^= 1].data();
    times(v_, M, next);
    v_ = next;
  }

  const Ladder& ladder_;
  const double* v_;
  unsigned spare_ = 0;
  Vector buffers_[2];
};

void multiply_kernel(const double* v, const Padded& M, double* out) { times(v, M, out); }

double advance_kernel(const Ladder& ladder, const double* entry, double age, double* out) {
  Descent descent(ladder, entry);
  const double cells = age / ladder.cell;
  auto digits = static_cast<std::int64_t>(cells);
  const double fraction = cells - static_cast<double>(digits);
  double cdf = 0;
  for (const Ladder::Level* level = ladder.levels.data(); digits != 0; ++level, digits >>= Ladder::digit_bits) {
    const unsigned digit = digits & (Ladder::base - 1);
    if (digit == 0) continue;
    cdf -= column(descent.vector(), level->minus_cdfs, digit - 1);
    descent.step(*level, digit);
  }
  if (fraction == 0) {
    std::copy_n(descent.vector(), ladder.order, out);
    return cdf;
  }
  descent.finish(fraction, out);
  return cdf + fraction * descent.leaving()(fraction);
}

// Each level's digit is the number of its ages at which the target has not yet been reached.
double quantile_kernel(const Ladder& ladder, const double* entry, double cdf, double survival, double* out) {
  const Tag d;
  // The survival would lose a small CDF to rounding.
  const bool early = cdf < 1.0 / 256;
  const Padded Ladder::Level::*falling = early ? &Ladder::Level::minus_cdfs : &Ladder::Level::survivals;
  double target = early ? -cdf : survival;
  std::size_t count = ladder.levels.size();
  while (count > 0 && column(entry, ladder.levels[count - 1].*falling, 0) <= target) --count;
  Descent descent(ladder, entry);
  std::int64_t cells = 0;
  while (count-- > 0) {
    const Ladder::Level& level = ladder.levels[count];
    unsigned digit = 0;
    for (std::size_t j = 0; j < Ladder::base; j += hn::Lanes(d))
      digit += hn::CountTrue(d, hn::Gt(columns(descent.vector(), level.*falling, j), hn::Set(d, target)));
    digit = std::min<unsigned>(digit, Ladder::base - 1);
    if (early && digit > 0) target -= column(descent.vector(), level.minus_cdfs, digit - 1);
    descent.step(level, digit);
    cells = cells * Ladder::base + digit;
  }
  double mass = -target;
  if (!early)
    for (std::size_t i = 0; i < ladder.order; ++i) mass += descent.vector()[i];
  const double fraction = descent.leaving().reach(mass);
  if (out) descent.finish(fraction, out);
  return (static_cast<double>(cells) + fraction) * ladder.cell;
}

}  // namespace clockrace::matrix::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace clockrace::matrix {

HWY_EXPORT(multiply_kernel);
HWY_EXPORT(advance_kernel);
HWY_EXPORT(quantile_kernel);

namespace {

// After this many stretches, an integrated hazard of 1e5, the last one's mean hazard is taken to hold for ever.
constexpr int most_stretches = 500;

// The age at which the integrated hazard is one stretch, and the phase then.
double next_stretch(const Ladder& ladder, const Vector& from, Vector& to) {
  const double width = quantile(ladder, from.data(), 1, std::exp(-Ladder::stretch), &to);
  normalise(to.data(), ladder.order, to.data());
  return width;
}

double near_inverse(const Ladder& ladder, const double* entry, double integrated) {
  return quantile(ladder, entry, -std::expm1(-integrated), std::exp(-integrated), nullptr);
}

// The integrated hazard, or infinity if the age is too far for one descent.
double near_evolve(const Ladder& ladder, const double* entry, double age, Vector& out) {
  const auto top = static_cast<double>(std::int64_t{1} << Ladder::digit_bits * ladder.levels.size());
  if (!(age < top * ladder.cell)) return HUGE_VAL;
  const double cdf = advance(ladder, entry, age, out), survival = normalise(out.data(), ladder.order, out.data());
  if (!(survival > 1e-200)) return HUGE_VAL;
  return cdf < 0.5 ? -std::log1p(-std::max(cdf, 0.0)) : -std::log(survival);
}

double far_evolve(const Ladder& ladder, const double* entry, double age, Vector& out) {
  Vector phase;
  std::copy_n(entry, ladder.order, phase.data());
  for (int done = 0;; ++done) {
    const double width = next_stretch(ladder, phase, out);
    if (age < width) return done * Ladder::stretch + near_evolve(ladder, phase.data(), age, out);
    if (done == most_stretches) return (done + age / width) * Ladder::stretch;
    age -= width;
    std::copy_n(out.data(), ladder.order, phase.data());
  }
}

}  // namespace

void multiply(const double* v, const Padded& M, Vector& out) {
  HWY_DYNAMIC_DISPATCH(multiply_kernel)(v, M, out.data());
}

double advance(const Ladder& ladder, const double* entry, double age, Vector& out) {
  return HWY_DYNAMIC_DISPATCH(advance_kernel)(ladder, entry, age, out.data());
}

double quantile(const Ladder& ladder, const double* entry, double cdf, double survival, Vector* out) {
  return HWY_DYNAMIC_DISPATCH(quantile_kernel)(ladder, entry, cdf, survival, out ? out->data() : nullptr);
}

kinds::Hazards evolve(const Ladder& ladder, const double* entry, double age, Vector& out) {
  double integrated = near_evolve(ladder, entry, age, out);
  if (std::isinf(integrated)) integrated = far_evolve(ladder, entry, age, out);
  return {integrated, std::max(0.0, std::inner_product(ladder.exits.begin(), ladder.exits.end(), out.data(), 0.0))};
}

kinds::Hazards hazards(const Ladder& ladder, const double* entry, double age) {
  Vector phase;
  return evolve(ladder, entry, age, phase);
}

double inverse(const Ladder& ladder, const double* entry, double integrated) {
  if (integrated <= Ladder::stretch) return near_inverse(ladder, entry, integrated);
  Vector phase, next;
  std::copy_n(entry, ladder.order, phase.data());
  double age = 0;
  for (int done = 0; integrated > Ladder::stretch; ++done, integrated -= Ladder::stretch) {
    const double width = next_stretch(ladder, phase, next);
    if (done == most_stretches) return age + width * integrated / Ladder::stretch;
    age += width;
    std::copy_n(next.data(), ladder.order, phase.data());
  }
  return age + near_inverse(ladder, phase.data(), integrated);
}

}  // namespace clockrace::matrix
#endif
