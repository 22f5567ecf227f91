#include <clockrace/systems/leaping/kernels.hpp>

#include <clockrace/systems/simd/targets.hpp>

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "clockrace/systems/leaping/kernels.cpp"
#include <hwy/foreach_target.h>

#include <clockrace/systems/leaping/counts-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace clockrace::HWY_NAMESPACE {
namespace {

using Full = hn::CappedTag<double, 8>;
using Single = hn::CappedTag<double, 1>;
using Words = hn::RebindToUnsigned<Full>;
using V = hn::Vec<Full>;
constexpr std::size_t full = hn::MaxLanes(Full());

// A leap takes one word from each lane's generator, as the seed of a SplitMix64 sequence (Steele, Lea and Flood 2014).
// Every pair of rows has four positions in it. So a draw that is not needed costs nothing, and a vector may as well
// hold several rows of a lone replicate as one row of several replicates.
constexpr std::uint64_t golden = 0x9E3779B97F4A7C15, pair_stride = 4 * golden;

HWY_INLINE V uniform_at(hn::Vec<Words> seeds, std::uint64_t position) {
  auto z = hn::Add(seeds, hn::Set(Words(), position * golden));
  z = hn::Mul(hn::Xor(z, hn::ShiftRight<30>(z)), hn::Set(Words(), 0xBF58476D1CE4E5B9));
  z = hn::Mul(hn::Xor(z, hn::ShiftRight<27>(z)), hn::Set(Words(), 0x94D049BB133111EB));
  return uniform_from(Full(), hn::Xor(z, hn::ShiftRight<31>(z)));
}

// Calls draw(a, b, seeds) for a vector in the first half of the rows and its partner in the second.
template <class Draw>
HWY_INLINE void for_each_pair(FiringRows means, Row stream, double* rows, std::size_t width, Draw draw) {
  auto* words = reinterpret_cast<std::uint64_t*>(rows + stream * width);
  const std::size_t half = means.count / 2 * width;
  std::uint64_t seeds[most_lanes];
  if (width == 1) {
    Generator<Single> generator(words, width);
    const std::uint64_t seed = hn::GetLane(generator.bits());
    generator.store(words, width);
    for (std::size_t i = 0; i < full; ++i) seeds[i] = seed + i * pair_stride;
  } else {
    for (std::size_t i = 0; i < width; i += full) {
      Generator<Full> generator(words + i, width);
      hn::StoreU(generator.bits(), Words(), seeds + i);
      generator.store(words + i, width);
    }
  }
  const std::size_t span = std::max(width, full);
  const std::uint64_t stride = span / width * pair_stride;
  std::uint64_t position = 0;
  for (double *at = rows + means.first * width, *end = at + (means.pairs ? means.pairs * width : half); at < end;
       at += span, position += stride)
    for (std::size_t i = 0; i < span; i += full)
      draw(at + i, at + i + half, hn::Add(hn::LoadU(Words(), seeds + i), hn::Set(Words(), position)));
}

HWY_INLINE V positive_part(V x) { return hn::IfThenElseZero(hn::Gt(x, hn::Zero(Full())), x); }

template <class Laws>
HWY_INLINE std::array<V, 2> count_pair(const Laws& a, const Laws& b, hn::Vec<Words> seeds) {
  const Full d;
  V w_a = hn::Zero(d), w_b = w_a;
  if (!hn::AllFalse(d, hn::Ge(hn::Max(a.mean(), b.mean()), hn::Set(d, least_expanded_mean))))
    normal_pair(d, uniform_at(seeds, 0), uniform_at(seeds, 1), w_a, w_b);
  return {invert_counts(d, a, w_a, [&]() HWY_ATTR { return uniform_at(seeds, 2); }),
          invert_counts(d, b, w_b, [&]() HWY_ATTR { return uniform_at(seeds, 3); })};
}

void poisson_pass(FiringRows means, Row stream, double* rows, std::size_t width) {
  const Full d;
  for_each_pair(means, stream, rows, width, [&](double* a, double* b, hn::Vec<Words> seeds) HWY_ATTR {
    const auto counts =
        count_pair<Poissons<Full>>({positive_part(hn::LoadU(d, a))}, {positive_part(hn::LoadU(d, b))}, seeds);
    hn::StoreU(counts[0], d, a);
    hn::StoreU(counts[1], d, b);
  });
}

// It counts the rarer of successes and failures.
void binomial_pass(FiringRows trials, Row stream, double* rows, std::size_t width) {
  const Full d;
  const auto chance = [&](const double* at) HWY_ATTR {
    return positive_part(hn::LoadU(d, at + (trials.chances - trials.first) * width));
  };
  const auto rarer = [&](const double* at) HWY_ATTR {
    const V n = hn::LoadU(d, at), p = chance(at);
    V log_q = hn::Set(d, 1.0);
    if (trials.hazards) {
      const V hazard = positive_part(hn::LoadU(d, at + (trials.hazards - trials.first) * width));
      log_q = hn::IfThenElse(hn::Lt(hazard, hn::Set(d, 0.69)), hn::Neg(hazard), log_q);  // then p is the rarer
    }
    return Binomials<Full>{hn::IfThenElseZero(within(d, n, 1, 0x1p53), hn::Floor(n)),
                           positive_part(hn::Min(p, hn::Sub(hn::Set(d, 1.0), p))), log_q};
  };
  const auto store = [&](double* at, V n, V count) HWY_ATTR {
    hn::StoreU(hn::IfThenElse(hn::Gt(chance(at), hn::Set(d, 0.5)), hn::Sub(n, count), count), d, at);
  };
  for_each_pair(trials, stream, rows, width, [&](double* a, double* b, hn::Vec<Words> seeds) HWY_ATTR {
    const Binomials<Full> laws_a = rarer(a), laws_b = rarer(b);
    const auto counts = count_pair(laws_a, laws_b, seeds);
    store(a, laws_a.n, counts[0]);
    store(b, laws_b.n, counts[1]);
  });
}

void gaussian_pass(FiringRows means, Row stream, double* rows, std::size_t width) {
  const Full d;
  for_each_pair(means, stream, rows, width, [&](double* a, double* b, hn::Vec<Words> seeds) HWY_ATTR {
    const V mean_a = positive_part(hn::LoadU(d, a)), mean_b = positive_part(hn::LoadU(d, b));
    V w_a = hn::Zero(d), w_b = w_a;
    if (!hn::AllTrue(d, hn::Eq(hn::Max(mean_a, mean_b), hn::Zero(d))))
      normal_pair(d, uniform_at(seeds, 0), uniform_at(seeds, 1), w_a, w_b);
    const auto draw = [&](double* at, V mean, V w) HWY_ATTR {
      V sd = hn::Sqrt(mean);
      if (means.rooms) {
        const V room = positive_part(hn::LoadU(d, at + (means.rooms - means.first) * width));
        sd = hn::Min(sd, hn::Mul(hn::Add(room, mean), hn::Set(d, 0.25)));
      }
      hn::StoreU(hn::MulAdd(sd, w, mean), d, at);
    };
    draw(a, mean_a, w_a);
    draw(b, mean_b, w_b);
  });
}

// Calls pass(tag, vectors) with the vectors in a row as a constant, so that its sums stay in registers.
template <class Pass>
HWY_INLINE void at_width(std::size_t width, Pass pass) {
  if (width == 1) return pass(Single(), std::integral_constant<std::size_t, 1>());
  if (width == full) return pass(Full(), std::integral_constant<std::size_t, 1>());
  if (width == 2 * full) return pass(Full(), std::integral_constant<std::size_t, 2>());
  if (width == 4 * full) return pass(Full(), std::integral_constant<std::size_t, 4>());
  pass(Full(), std::integral_constant<std::size_t, 8>());
}

#define CLOCKRACE_ROW _Pragma("GCC unroll 8") for (std::size_t k = 0; k < K; ++k)

void adding_pass(FiringRows terms, Row total, double* rows, std::size_t given_width) {
  at_width(given_width, [&](auto d, auto vectors) HWY_ATTR {
    constexpr std::size_t K = decltype(vectors)::value, lanes = hn::MaxLanes(decltype(d)()), width = K * lanes;
    hn::Vec<decltype(d)> sum[K];
    CLOCKRACE_ROW sum[k] = hn::Zero(d);
    for (const double *row = rows + terms.first * width, *end = row + terms.count * width; row < end; row += width)
      CLOCKRACE_ROW sum[k] = hn::Add(sum[k], hn::Load(d, row + k * lanes));
    CLOCKRACE_ROW hn::Store(sum[k], d, rows + total * width + k * lanes);
  });
}

void posting_pass(const Stoichiometry& stoichiometry, double most, double* rows, std::size_t given_width,
                  std::vector<Overdraft>& overdrafts) {
  at_width(given_width, [&](auto d, auto vectors) HWY_ATTR {
    constexpr std::size_t K = decltype(vectors)::value, lanes = hn::MaxLanes(decltype(d)()), width = K * lanes;
    for (std::uint32_t place = 0; place < stoichiometry.places.size(); ++place) {
      double* own = rows + stoichiometry.places[place] * width;
      hn::Vec<decltype(d)> sum[K];
      CLOCKRACE_ROW sum[k] = hn::Load(d, own + k * lanes);
      for (const Amount& entry : stoichiometry.by_place[place])
        CLOCKRACE_ROW sum[k] =
            hn::MulAdd(hn::Load(d, rows + entry.row * width + k * lanes), hn::Set(d, entry.amount), sum[k]);
      LaneMask outside = 0;
      CLOCKRACE_ROW {
        hn::Store(sum[k], d, own + k * lanes);
        std::uint8_t bytes[8]{};
        hn::StoreMaskBits(d, hn::Or(hn::Lt(sum[k], hn::Zero(d)), hn::Gt(sum[k], hn::Set(d, most))), bytes);
        outside |= LaneMask{bytes[0]} << k * lanes;
      }
      if (outside) overdrafts.push_back({place, outside});
    }
  });
}

// Half a row of the widest table at a time, so that three sums stay in registers.
void drift_pass(const DriftScreen& screen, Row excess, double* table, std::size_t width) {
  at_width(std::min(width, 4 * full), [&](auto d, auto vectors) HWY_ATTR {
    constexpr std::size_t K = decltype(vectors)::value, lanes = hn::MaxLanes(decltype(d)());
    const auto share = hn::Set(d, screen.share), variances = hn::Set(d, screen.variances);
    for (double* rows = table; rows < table + width; rows += K * lanes) {
      hn::Vec<decltype(d)> worst[K], gain[K], change[K];
      CLOCKRACE_ROW worst[k] = hn::Load(d, rows + excess * width + k * lanes);
      for (std::uint32_t place = 0; place < screen.places.size(); ++place) {
        CLOCKRACE_ROW gain[k] = hn::Zero(d);
        for (const Amount& entry : screen.gains[place])
          CLOCKRACE_ROW gain[k] =
              hn::MulAdd(hn::Load(d, rows + entry.row * width + k * lanes), hn::Set(d, entry.amount), gain[k]);
        CLOCKRACE_ROW change[k] = gain[k];
        for (const Amount& entry : screen.losses[place])
          CLOCKRACE_ROW change[k] =
              hn::MulAdd(hn::Load(d, rows + entry.row * width + k * lanes), hn::Set(d, entry.amount), change[k]);
        CLOCKRACE_ROW {
          const auto part = hn::Mul(share, hn::Load(d, rows + screen.places[place] * width + k * lanes));
          const auto gross = hn::Sub(hn::Add(gain[k], gain[k]), change[k]);
          const auto own = hn::NegMulAdd(variances, gross, hn::NegMulAdd(part, part, hn::Mul(change[k], change[k])));
          worst[k] = hn::IfThenElse(hn::Gt(own, worst[k]), own, worst[k]);
        }
      }
      CLOCKRACE_ROW hn::Store(worst[k], d, rows + excess * width + k * lanes);
    }
  });
}

#undef CLOCKRACE_ROW

}  // namespace
}  // namespace clockrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace clockrace {

HWY_EXPORT(poisson_pass);
HWY_EXPORT(binomial_pass);
HWY_EXPORT(gaussian_pass);
HWY_EXPORT(adding_pass);
HWY_EXPORT(posting_pass);
HWY_EXPORT(drift_pass);

void draw_poissons(FiringRows means, Row stream, LaneTable& table) {
  HWY_DYNAMIC_DISPATCH(poisson_pass)(means, stream, table.rows(), table.width());
}

void draw_binomials(FiringRows trials, Row stream, LaneTable& table) {
  HWY_DYNAMIC_DISPATCH(binomial_pass)(trials, stream, table.rows(), table.width());
}

void draw_gaussians(FiringRows means, Row stream, LaneTable& table) {
  HWY_DYNAMIC_DISPATCH(gaussian_pass)(means, stream, table.rows(), table.width());
}

void add_up(FiringRows rows, Row total, LaneTable& table) {
  HWY_DYNAMIC_DISPATCH(adding_pass)(rows, total, table.rows(), table.width());
}

void screen_drift(const DriftScreen& screen, Row excess, LaneTable& table) {
  HWY_DYNAMIC_DISPATCH(drift_pass)(screen, excess, table.rows(), table.width());
}

void post(const Stoichiometry& stoichiometry, double most, LaneTable& table, std::vector<Overdraft>& overdrafts) {
  overdrafts.clear();
  HWY_DYNAMIC_DISPATCH(posting_pass)(stoichiometry, most, table.rows(), table.width(), overdrafts);
}

}  // namespace clockrace
#endif
