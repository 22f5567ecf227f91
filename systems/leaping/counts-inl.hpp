// Poisson and binomial counts by inversion, so that no lane ever needs a second draw.
#if defined(CLOCKRACE_LEAPING_COUNTS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CLOCKRACE_LEAPING_COUNTS_INL
#undef CLOCKRACE_LEAPING_COUNTS_INL
#else
#define CLOCKRACE_LEAPING_COUNTS_INL
#endif

#include <clockrace/systems/leaping/quantiles.hpp>
#include <clockrace/systems/simd/math-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace clockrace::HWY_NAMESPACE {

// Smaller means are searched from 0 upward, and larger ones expanded.
constexpr double least_expanded_mean = 12;

inline constexpr auto reciprocals = [] {
  std::array<double, 80> values{};
  for (std::size_t k = 1; k < values.size(); ++k) values[k] = 1 / static_cast<double>(k);
  return values;
}();

// The count at which the masses add up to `left`, where P(k + 1) = P(k) rate(k) / (k + 1). Rounding may keep their sum
// just short of 1, and `left` must allow for that.
template <class D, class Rate>
HWY_INLINE hn::Vec<D> search_upward(D d, hn::Vec<D> mass, hn::Vec<D> left, Rate rate) {
  const auto zero = hn::Zero(d);
  auto count = zero;
  for (int first = 0;; first += 4) {
#pragma GCC unroll 4
    for (int k = 0; k < 4; ++k) {
      left = hn::Sub(left, mass);
      count = hn::IfThenElse(hn::Gt(left, zero), hn::Add(count, hn::Set(d, 1.0)), count);
      mass = hn::Mul(mass, hn::Mul(rate(first + k), hn::Set(d, reciprocals[first + k + 1])));
    }
    if (hn::AllFalse(d, hn::Gt(left, zero))) return count;
  }
}

// With s the standard deviation and w a standard normal value, a count is the whole part of
//   mean + s w + first + second / s + third / s^2
// to within (0.02 + 0.02 w^2 + 0.001 w^6) / s^3 while -s < w < 2 s. Tests check that bound for both laws.
template <class D>
struct Expansion {
  hn::Vec<D> whole, fraction;  // of the mean
  hn::Vec<D> s, first, second, third;
};

// slope x + at_zero.
template <class D>
HWY_INLINE hn::Vec<D> line(D d, hn::Vec<D> x, double slope, double at_zero) {
  return hn::MulAdd(x, hn::Set(d, slope), hn::Set(d, at_zero));
}

// The third term of a Poisson law, of which that of a binomial is a multiple.
template <class D>
HWY_INLINE hn::Vec<D> third_term(D d, hn::Vec<D> ww) {
  return hn::MulAdd(ww, line(d, ww, 1.0 / 270, 7.0 / 810), hn::Set(d, -8.0 / 405));
}

template <class D>
HWY_INLINE auto lanes_of(D d, hn::Vec<D> x) {
  std::array<double, hn::MaxLanes(D())> lanes;
  hn::StoreU(x, d, lanes.data());
  return lanes;
}

// Means that are at most least_expanded_mean may be searched, and those that are at least that expanded.
template <class D>
struct Poissons {
  hn::Vec<D> means;

  HWY_INLINE hn::Vec<D> mean() const { return means; }
  HWY_INLINE Poissons without(hn::Mask<D> lanes) const { return {hn::IfThenZeroElse(lanes, means)}; }

  HWY_INLINE hn::Vec<D> search(D d, hn::Vec<D> u) const {
    return search_upward(d, hn::Exp(d, hn::Neg(means)), hn::Min(u, hn::Set(d, 1 - 0x1p-47)),
                         [&](int) HWY_ATTR { return means; });
  }

  // Giles 2016.
  HWY_INLINE Expansion<D> expansion(D d, hn::Vec<D> w) const {
    const auto ww = hn::Mul(w, w), whole = hn::Floor(means);
    const auto first = line(d, ww, 1.0 / 6, 1.0 / 3), second = hn::Mul(w, line(d, ww, -1.0 / 72, -1.0 / 36));
    return {whole, hn::Sub(means, whole), hn::Sqrt(means), first, second, third_term(d, ww)};
  }

  double quantile(std::size_t lane, double w, double low, double high) const {
    return poisson_quantile(lanes_of(D(), means)[lane], w, low, high);
  }
};

// The same for whole n, and p from 0 to 1/2.
template <class D>
struct Binomials {
  hn::Vec<D> n, p;
  hn::Vec<D> log_q;  // log(1 - p), or else a positive number

  HWY_INLINE hn::Vec<D> mean() const { return hn::Mul(n, p); }
  HWY_INLINE Binomials without(hn::Mask<D> lanes) const { return {hn::IfThenZeroElse(lanes, n), p, log_q}; }

  HWY_INLINE hn::Vec<D> search(D d, hn::Vec<D> u) const {
    const auto odds = hn::Div(p, hn::Sub(hn::Set(d, 1.0), p));
    const auto is_unknown = hn::Gt(log_q, hn::Zero(d));
    const auto known =
        hn::AllFalse(d, is_unknown) ? log_q : hn::IfThenElse(is_unknown, hn::Log1p(d, hn::Neg(p)), log_q);
    return search_upward(d, hn::Exp(d, hn::Mul(n, known)), hn::Min(u, hn::Set(d, 1 - 0x1p-44)),
                         [&](int k) HWY_ATTR { return hn::Mul(odds, hn::Sub(n, hn::Set(d, k))); });
  }

  // With q = 1 - p, the terms are (2 + 2 p + (q - p) w^2) / 6, then ((14 p q - 2) w - (1 + 2 p q) w^3) / 72, and then
  // the Poisson law's third times (q - p) (1 + p q / 2). At p = 0 all three are the Poisson law's.
  HWY_INLINE Expansion<D> expansion(D d, hn::Vec<D> w) const {
    const auto q = line(d, p, -1, 1), pq = hn::Mul(p, q), skew = hn::Sub(q, p);
    const auto ww = hn::Mul(w, w), whole = hn::Floor(mean());
    const auto first = hn::MulAdd(ww, hn::Mul(skew, hn::Set(d, 1.0 / 6)), line(d, p, 1.0 / 3, 1.0 / 3));
    const auto second = hn::Mul(w, hn::MulAdd(ww, line(d, pq, -1.0 / 36, -1.0 / 72), line(d, pq, 7.0 / 36, -1.0 / 36)));
    const auto third = hn::Mul(third_term(d, ww), hn::Mul(skew, line(d, pq, 0.5, 1)));
    return {whole, hn::MulSub(n, p, whole), hn::Sqrt(hn::Mul(n, pq)), first, second, third};
  }

  double quantile(std::size_t lane, double w, double, double) const {
    return binomial_quantile(lanes_of(D(), n)[lane], lanes_of(D(), p)[lane], w);
  }
};

template <class D, class Laws>
HWY_NOINLINE hn::Vec<D> settle(D d, Laws laws, hn::Vec<D> w, hn::Vec<D> low, hn::Vec<D> high) {
  auto counts = lanes_of(d, low);
  const auto ws = lanes_of(d, w), highs = lanes_of(d, high);
  for (std::size_t i = 0; i < hn::Lanes(d); ++i)
    if (counts[i] < highs[i]) counts[i] = laws.quantile(i, ws[i], counts[i], highs[i]);
  return hn::LoadU(d, counts.data());
}

// Where the expansion leaves a count in doubt, the distribution function decides.
template <class D, class Laws>
HWY_INLINE hn::Vec<D> expand(D d, hn::Mask<D> wanted, const Laws& laws, hn::Vec<D> w) {
  const Expansion<D> e = laws.expansion(d, w);
  const auto inverse = hn::Div(hn::Set(d, 1.0), e.s), ww = hn::Mul(w, w);
  const auto terms = hn::MulAdd(inverse, hn::MulAdd(inverse, e.third, e.second), e.first);
  const auto offset = hn::MulAdd(e.s, w, hn::Add(terms, e.fraction));
  const auto doubt = hn::Mul(hn::MulAdd(ww, line(d, hn::Mul(ww, ww), 0.001, 0.02), hn::Set(d, 0.02)),
                             hn::Mul(inverse, hn::Mul(inverse, inverse)));
  const auto low = hn::Add(e.whole, hn::Floor(hn::Sub(offset, doubt)));
  const auto high = hn::Add(e.whole, hn::Floor(hn::Add(offset, doubt)));
  const auto bounded = hn::And(hn::Gt(w, hn::Neg(e.s)), hn::Lt(w, hn::Add(e.s, e.s)));
  const auto open = hn::AndNot(hn::And(bounded, hn::Eq(low, high)), wanted);
  if (HWY_LIKELY(hn::AllFalse(d, open))) return low;
  const auto from = hn::IfThenElseZero(bounded, hn::Max(low, hn::Zero(d)));
  const auto to = hn::IfThenElse(bounded, high, hn::Add(e.whole, hn::Set(d, 256.0)));
  return hn::IfThenElse(open, settle(d, laws, w, from, hn::IfThenElse(open, to, from)), low);
}

// Large means take the standard normal w, and small ones call uniform().
template <class D, class Laws, class Uniform>
HWY_INLINE hn::Vec<D> invert_counts(D d, const Laws& laws, hn::Vec<D> w, Uniform uniform) {
  const auto large = hn::Ge(laws.mean(), hn::Set(d, least_expanded_mean));
  const Laws small = laws.without(large);
  const auto counts = hn::AllTrue(d, hn::Eq(small.mean(), hn::Zero(d))) ? hn::Zero(d) : small.search(d, uniform());
  return hn::AllFalse(d, large) ? counts : hn::IfThenElse(large, expand(d, large, laws, w), counts);
}

}  // namespace clockrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
