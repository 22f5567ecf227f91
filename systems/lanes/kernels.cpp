#include <clockrace/systems/lanes/kernels.hpp>

#include <clockrace/components/net.hpp>
#include <clockrace/components/random_stream.hpp>
#include <clockrace/systems/expression/evaluate.hpp>
#include <clockrace/systems/simd/targets.hpp>

#include <algorithm>
#include <bit>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "clockrace/systems/lanes/kernels.cpp"
#include <hwy/foreach_target.h>

#include <clockrace/systems/lanes/clocks-inl.hpp>
#include <clockrace/systems/lanes/forecast-inl.hpp>
#include <clockrace/systems/lanes/program-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace clockrace::HWY_NAMESPACE {

template <class D, std::size_t K>
struct Passes : Rows<D, K> {
  CLOCKRACE_USING_ROWS;

  static void sum_hazards(std::span<const Channel> channels, Row sums, double* rows) {
    V sum[K];
    CLOCKRACE_VECTORS sum[k] = get(rows, sums, k);
    double* out = rows + sums * width;
    for (const Channel& channel : channels) {
      const double *a = rows + channel.a * width, *b = rows + channel.b * width;
      out += width;
      if (channel.constant) {
        const V rate = hn::Set(d, channel.rate);
        if (channel.order == 1) {
          CLOCKRACE_VECTORS sum[k] = hn::Add(sum[k], hn::Mul(rate, get(a, 0, k)));
        } else if (channel.order == 2) {
          CLOCKRACE_VECTORS sum[k] = hn::Add(sum[k], hn::Mul(rate, hn::Mul(get(a, 0, k), get(b, 0, k))));
        } else {
          CLOCKRACE_VECTORS sum[k] = hn::Add(sum[k], rate);
        }
      } else {
        const double* rate = rows + channel.rate_row * width;
        const auto add = [&](V ways, std::size_t k) HWY_ATTR {
          sum[k] = hn::Add(sum[k], hn::IfThenElseZero(hn::Gt(ways, hn::Zero(d)), hn::Mul(get(rate, 0, k), ways)));
        };
        if (channel.order == 1) {
          CLOCKRACE_VECTORS add(get(a, 0, k), k);
        } else if (channel.order == 2) {
          CLOCKRACE_VECTORS add(hn::Mul(get(a, 0, k), get(b, 0, k)), k);
        } else {
          CLOCKRACE_VECTORS sum[k] = hn::Add(sum[k], get(rate, 0, k));
        }
      }
      CLOCKRACE_VECTORS put(sum[k], out, 0, k);
    }
  }

  static void draw(const DrawRows& given, double* rows) {
    const DrawRows at = given;
    V waits[K];
    CLOCKRACE_VECTORS {
      auto* words = reinterpret_cast<std::uint64_t*>(rows + at.stream * width + k * lanes);
      Generator<D> generator(words, width);
      waits[k] = generator.uniform();
      put(generator.uniform(), rows, at.uniform, k);
      generator.store(words, width);
    }
    CLOCKRACE_VECTORS put(minus_log(d, waits[k]), rows, at.wait, k);
  }

  static void advance(const DrawRows& given, double* rows) {
    const DrawRows at = given;
    CLOCKRACE_VECTORS {
      const V time = get(rows, slot::time, k), total = get(rows, at.total, k);
      put(hn::Mul(get(rows, at.uniform, k), total), rows, at.target, k);
      put(time, rows, at.previous_time, k);
      put(hn::Add(time, hn::Div(get(rows, at.wait, k), total)), rows, slot::time, k);
    }
  }

  static void draw_uniform(Row stream, Row out, double* rows) {
    for (std::size_t k = 0; k < K; ++k) {
      auto* words = reinterpret_cast<std::uint64_t*>(rows + stream * width + k * lanes);
      Generator<D> generator(words, width);
      put(generator.uniform(), rows, out, k);
      generator.store(words, width);
    }
  }

  static Attention watch(const WatchRows& at, const double* rows) {
    Attention attention;
    const V max_hazard = hn::Set(d, at.max_hazard);
    hn::Mask<D> calm[K], all_calm = hn::Eq(hn::Zero(d), hn::Zero(d));
    CLOCKRACE_VECTORS {
      attention.passed |= bits(hn::Gt(get(rows, slot::time, k), get(rows, at.target, k)), k);
      calm[k] = hn::And(hn::Le(get(rows, at.total, k), max_hazard),
                        hn::Lt(get(rows, at.events, k), get(rows, at.review_at, k)));
      if (at.flag) calm[k] = hn::And(calm[k], hn::Eq(get(rows, at.flag, k), hn::Zero(d)));
      all_calm = hn::And(all_calm, calm[k]);
    }
    if (HWY_UNLIKELY(!hn::AllTrue(d, all_calm))) CLOCKRACE_VECTORS attention.trouble |= bits(hn::Not(calm[k]), k);
    return attention;
  }

  static void note_peak(const PeakRows& given, Row from, Row to, double* rows) {
    const PeakRows peak = given;
    const V since = hn::Set(d, peak.slots.since);
    CLOCKRACE_VECTORS {
      const V start = hn::Max(get(rows, from, k), since), value = get(rows, peak.value, k),
              best = get(rows, peak.slots.value, k);
      const auto passes = hn::And(hn::Gt(value, best), hn::Gt(get(rows, to, k), start));
      put(hn::IfThenElse(passes, value, best), rows, peak.slots.value, k);
      put(hn::IfThenElse(passes, start, get(rows, peak.slots.time, k)), rows, peak.slots.time, k);
    }
  }

  static void apply(const Changes& changes, double* rows) {
    for (const ChangeWord& word : changes.words) {
      const std::uint64_t* outcomes = word.outcomes.data();
      V chosen[K];
      CLOCKRACE_VECTORS chosen[k] = from_bits(outcomes[0]);
      for (const Selection& selection : changes.selections) {
        if constexpr (width == 1) {
          if (rows[selection.target] < rows[selection.total()])
            chosen[0] = from_bits(outcomes[selection.first + first_over(rows[selection.target],
                                                                        rows + selection.sums + 1, selection.count)]);
          continue;
        }
        V target[K];
        CLOCKRACE_VECTORS target[k] = get(rows, selection.target, k);
        for (std::size_t j = selection.count; j-- > 0;) {
          const V outcome = from_bits(outcomes[selection.first + j]);
          CLOCKRACE_VECTORS chosen[k] =
              hn::IfThenElse(hn::Lt(target[k], get(rows, selection.sums + 1 + j, k)), outcome, chosen[k]);
        }
      }
      for (std::size_t j = changes.first_forced; j < word.outcomes.size(); ++j) {
        const V number = hn::Set(d, static_cast<double>(j)), outcome = from_bits(outcomes[j]);
        CLOCKRACE_VECTORS chosen[k] = hn::IfThenElse(hn::Eq(number, get(rows, changes.forced, k)), outcome, chosen[k]);
      }
      for (const ChangeWord::Field& field : word.fields) {
        const V mask = from_bits(field.mask), unit = hn::Set(d, field.unit), zero = hn::Set(d, field.zero);
        double* row = rows + field.row * width;
        if (field.replaces) {
          CLOCKRACE_VECTORS put(hn::Sub(hn::OrAnd(unit, chosen[k], mask), zero), row, 0, k);
        } else {
          CLOCKRACE_VECTORS put(hn::Add(hn::Sub(hn::OrAnd(unit, chosen[k], mask), zero), get(row, 0, k)), row, 0, k);
        }
      }
    }
  }

  static LaneMask less(Row a, Row b, const double* rows) {
    LaneMask mask = 0;
    CLOCKRACE_VECTORS mask |= bits(hn::Lt(get(rows, a, k), get(rows, b, k)), k);
    return mask;
  }

  static LaneMask equal(Row a, double value, const double* rows) {
    LaneMask mask = 0;
    CLOCKRACE_VECTORS mask |= bits(hn::Eq(get(rows, a, k), hn::Set(d, value)), k);
    return mask;
  }
};

template <class D, std::size_t K, class P = Passes<D, K>, class C = ClockPasses<D, K>, class F = ForecastPasses<D, K>>
constexpr LaneKernels kernels{P::width,        run_program<D, K>, P::sum_hazards, P::draw,    P::advance,
                              P::draw_uniform, P::watch,          P::apply,       F::winners, P::less,
                              P::equal,        C::trim,           C::earliest,    C::remove,  P::note_peak,
                              F::accumulate,   F::chain_times,    F::guess};

// The bits of Generator::uniform for one generator.
HWY_INLINE std::uint64_t next_bits(Stream& s) {
  const std::uint64_t result = s[0] + s[3], mixed = s[1] ^ s[3], spread = s[0] ^ s[2];
  s = {s[0] ^ mixed, s[1] ^ spread, spread ^ s[1] << 17, std::rotl(mixed, 45)};
  return result;
}

// One generator's steps form a chain, which is twice as quick in general registers as in a vector's first lane.
void fill_ahead(double* stream, double* waits, double* uniforms, std::size_t count) {
  Stream words;
  std::memcpy(words.data(), stream, sizeof words);
  for (std::size_t i = 0; i < count; ++i) {
    waits[i] = std::bit_cast<double>(next_bits(words));
    uniforms[i] = std::bit_cast<double>(next_bits(words));
  }
  std::memcpy(stream, words.data(), sizeof words);
  const hn::CappedTag<double, 8> d;
  const auto uniform = [&](const double* bits) HWY_ATTR {
    return uniform_from(d, hn::BitCast(hn::RebindToUnsigned<decltype(d)>(), hn::LoadU(d, bits)));
  };
  for (std::size_t i = 0; i < count; i += hn::Lanes(d)) {
    hn::StoreU(minus_log(d, uniform(waits + i)), d, waits + i);
    hn::StoreU(uniform(uniforms + i), d, uniforms + i);
  }
}

const LaneKernels* kernels_for(std::size_t lanes) {
  using Full = hn::CappedTag<double, 8>;
  for (const LaneKernels* narrow :
       {&kernels<hn::CappedTag<double, 1>, 1>, &kernels<Full, 1>, &kernels<Full, 2>, &kernels<Full, 4>})
    if (lanes <= narrow->width) return narrow;
  return &kernels<Full, 8>;
}

}  // namespace clockrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace clockrace {

HWY_EXPORT(kernels_for);
HWY_EXPORT(fill_ahead);

void draw_ahead(double* stream, double* waits, double* uniforms, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(fill_ahead)(stream, waits, uniforms, count);
}

const LaneKernels& lane_kernels(std::size_t lanes) { return *HWY_DYNAMIC_DISPATCH(kernels_for)(lanes); }

}  // namespace clockrace
#endif
