#include <clockrace/systems/lanes/kernels.hpp>

#include <clockrace/components/net.hpp>
#include <clockrace/systems/expression/evaluate.hpp>
#include <clockrace/systems/simd/targets.hpp>

#include <algorithm>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "clockrace/systems/lanes/kernels.cpp"
#include <hwy/foreach_target.h>

#include <clockrace/systems/lanes/program-inl.hpp>

// A loop over the K vectors of a row, unrolled so that what it carries stays in registers.
#define CLOCKRACE_VECTORS _Pragma("GCC unroll 8") for (std::size_t k = 0; k < K; ++k)

HWY_BEFORE_NAMESPACE();
namespace clockrace::HWY_NAMESPACE {

template <class D, std::size_t K>
struct Passes {
  using V = hn::Vec<D>;
  static constexpr std::size_t lanes = hn::MaxLanes(D()), width = K * lanes;
  static constexpr D d{};

  static HWY_INLINE V get(const double* rows, std::size_t row, std::size_t k) {
    return hn::Load(d, rows + row * width + k * lanes);
  }
  static HWY_INLINE void put(V value, double* rows, std::size_t row, std::size_t k) {
    hn::Store(value, d, rows + row * width + k * lanes);
  }
  static HWY_INLINE V from_bits(std::uint64_t bits) { return hn::BitCast(d, hn::Set(hn::RebindToUnsigned<D>(), bits)); }
  static HWY_INLINE LaneMask bits(hn::Mask<D> mask, std::size_t k) {
    std::uint8_t bytes[8]{};
    hn::StoreMaskBits(d, mask, bytes);
    return LaneMask{bytes[0]} << k * lanes;
  }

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
      attention.sampling |= bits(hn::Gt(get(rows, slot::time, k), get(rows, at.next_sample, k)), k);
      calm[k] = hn::And(hn::Le(get(rows, at.total, k), max_hazard),
                        hn::Lt(get(rows, at.events, k), get(rows, at.review_at, k)));
      if (at.flag) calm[k] = hn::And(calm[k], hn::Eq(get(rows, at.flag, k), hn::Zero(d)));
      all_calm = hn::And(all_calm, calm[k]);
    }
    if (HWY_UNLIKELY(!hn::AllTrue(d, all_calm))) CLOCKRACE_VECTORS attention.trouble |= bits(hn::Not(calm[k]), k);
    return attention;
  }

  // A lone lane waits on each step of a scan, so it counts the sums that its target has passed: every eighth, and then
  // the rest. Doubles that are not negative order as their bits do, and integers compare faster.
  static HWY_INLINE std::size_t winner(const Race& race, const double* rows) {
    if (!(rows[race.target] < rows[race.total()])) return race.count;
    const auto bits = [&](std::size_t row) { return std::bit_cast<std::uint64_t>(rows[row]); };
    const std::uint64_t target = bits(race.target);
    std::size_t eights = 0, ones = 0;
    for (std::size_t j = 8; j < race.count; j += 8) eights += bits(race.sums + j) <= target;
#pragma GCC unroll 7
    for (std::size_t j = 1; j < 8; ++j)
      ones += bits(race.sums + std::min<std::size_t>(8 * eights + j, race.count)) <= target;
    return 8 * eights + ones;
  }

  static void apply(const Changes& changes, double* rows) {
    for (const ChangeWord& word : changes.words) {
      const std::uint64_t* outcomes = word.outcomes.data();
      V chosen[K];
      CLOCKRACE_VECTORS chosen[k] = from_bits(outcomes[0]);
      for (const Race& race : changes.races) {
        if constexpr (width == 1) {
          const std::size_t j = winner(race, rows);
          if (j < race.count) chosen[0] = from_bits(outcomes[race.first + j]);
          continue;
        }
        V target[K];
        CLOCKRACE_VECTORS target[k] = get(rows, race.target, k);
        for (std::size_t j = race.count; j-- > 0;) {
          const V outcome = from_bits(outcomes[race.first + j]);
          CLOCKRACE_VECTORS chosen[k] =
              hn::IfThenElse(hn::Lt(target[k], get(rows, race.sums + 1 + j, k)), outcome, chosen[k]);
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

  static void trim_clocks(const ClockRows& given, double* rows) {
    const ClockRows clocks = given;
    V wanted[K];
    CLOCKRACE_VECTORS {
      wanted[k] = get(rows, clocks.wanted, k);
      put(hn::Min(wanted[k], get(rows, clocks.running, k)), rows, clocks.running, k);
    }
    for (Row r = 0; r < clocks.count; ++r) {
      CLOCKRACE_VECTORS {
        const auto runs = hn::Gt(wanted[k], hn::Set(d, r));
        put(hn::IfThenElse(runs, get(rows, clocks.first + r, k), hn::Set(d, infinity)), rows, clocks.first + r, k);
      }
    }
  }

  static void earliest(Row first, Row count, Row time, Row which, double* rows) {
    V least[K], position[K];
    CLOCKRACE_VECTORS {
      least[k] = get(rows, first, k);
      position[k] = hn::Zero(d);
    }
    for (Row r = 1; r < count; ++r) {
      CLOCKRACE_VECTORS {
        const V candidate = get(rows, first + r, k);
        position[k] = hn::IfThenElse(hn::Lt(candidate, least[k]), hn::Set(d, r), position[k]);
        least[k] = hn::Min(least[k], candidate);
      }
    }
    CLOCKRACE_VECTORS {
      put(least[k], rows, time, k);
      put(position[k], rows, which, k);
    }
  }

  static void remove_clock(const ClockRows& given, Row rank, double* rows) {
    const ClockRows clocks = given;
    V gone[K], later[K];
    CLOCKRACE_VECTORS {
      gone[k] = get(rows, rank, k);
      later[k] = hn::Set(d, infinity);
      const V running = get(rows, clocks.running, k);
      put(hn::IfThenElse(hn::Lt(gone[k], running), hn::Sub(running, hn::Set(d, 1.0)), running), rows, clocks.running,
          k);
    }
    for (Row r = clocks.count; r-- > 0;) {
      CLOCKRACE_VECTORS {
        const V own = get(rows, clocks.first + r, k);
        put(hn::IfThenElse(hn::Le(gone[k], hn::Set(d, r)), later[k], own), rows, clocks.first + r, k);
        later[k] = own;
      }
    }
  }

  static constexpr LaneKernels kernels{
      width, run_program<D, K>, sum_hazards, draw,        advance, draw_uniform, watch, apply, less,
      equal, trim_clocks,       earliest,    remove_clock};
};

void fill_ahead(double* stream, DrawsAhead& draws) {
  const hn::CappedTag<double, 1> one;
  const hn::CappedTag<double, 8> d;
  Generator<hn::CappedTag<double, 1>> generator(reinterpret_cast<std::uint64_t*>(stream), 1);
  for (std::size_t i = 0; i < DrawsAhead::count; ++i) {
    hn::StoreU(generator.uniform(), one, &draws.waits[i]);
    hn::StoreU(generator.uniform(), one, &draws.uniforms[i]);
  }
  generator.store(reinterpret_cast<std::uint64_t*>(stream), 1);
  for (std::size_t i = 0; i < DrawsAhead::count; i += hn::Lanes(d))
    hn::StoreU(minus_log(d, hn::LoadU(d, &draws.waits[i])), d, &draws.waits[i]);
  draws.next = 0;
}

const LaneKernels* kernels_for(std::size_t lanes) {
  using Full = hn::CappedTag<double, 8>;
  for (const LaneKernels* kernels : {&Passes<hn::CappedTag<double, 1>, 1>::kernels, &Passes<Full, 1>::kernels,
                                     &Passes<Full, 2>::kernels, &Passes<Full, 4>::kernels})
    if (lanes <= kernels->width) return kernels;
  return &Passes<Full, 8>::kernels;
}

}  // namespace clockrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace clockrace {

HWY_EXPORT(kernels_for);
HWY_EXPORT(fill_ahead);

void draw_ahead(double* stream, DrawsAhead& draws) { HWY_DYNAMIC_DISPATCH(fill_ahead)(stream, draws); }

const LaneKernels& lane_kernels(std::size_t lanes) { return *HWY_DYNAMIC_DISPATCH(kernels_for)(lanes); }

}  // namespace clockrace
#endif
