// The kernels for lanes that hold consecutive steps of one replicate.
#if defined(CLOCKRACE_LANES_FORECAST_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CLOCKRACE_LANES_FORECAST_INL
#undef CLOCKRACE_LANES_FORECAST_INL
#else
#define CLOCKRACE_LANES_FORECAST_INL
#endif

#include <clockrace/components/net.hpp>
#include <clockrace/systems/lanes/rows-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace clockrace::HWY_NAMESPACE {

template <class D, std::size_t K>
struct ForecastPasses : Rows<D, K> {
  CLOCKRACE_USING_ROWS;

  // Adding two words adds all their fields at once. Running sums are blended into vectors, here and below, since a
  // vector
  // load would have to wait for separate stores to retire.
  static void accumulate(std::span<const ChangeWord> words, const std::uint64_t* outcomes, const double* lone,
                         double* rows) {
    const hn::RebindToUnsigned<D> u;
    for (const ChangeWord& word : words) {
      const std::uint64_t* changes = word.outcomes.data();
      const auto nothing = hn::Set(u, changes[0]);
      V packed[K];
      std::uint64_t before = changes[0];
      CLOCKRACE_VECTORS {
        auto sums = hn::Set(u, before);
#pragma GCC unroll 8
        for (std::size_t i = 0; i < lanes; ++i) {
          const std::uint64_t change = changes[outcomes[k * lanes + i]];
          sums = hn::IfThenElse(hn::FirstN(u, i + 1), sums, hn::Add(sums, hn::Sub(hn::Set(u, change), nothing)));
          before += change - changes[0];
        }
        packed[k] = hn::BitCast(d, sums);
      }
      for (const ChangeWord::Field& field : word.fields) {
        const V mask = from_bits(field.mask), unit = hn::Set(d, field.unit), zero = hn::Set(d, field.zero);
        const V start = hn::Set(d, lone[field.row]);
        double* row = rows + field.row * width;
        CLOCKRACE_VECTORS put(hn::Add(hn::Sub(hn::OrAnd(unit, packed[k], mask), zero), start), row, 0, k);
      }
    }
  }

  static void chain_times(const DrawRows& at, Row instant, double time, double* rows) {
    alignas(64) double gaps[width];
    CLOCKRACE_VECTORS {
      const V gap = hn::Div(get(rows, at.wait, k), get(rows, at.total, k));
      put(instant ? hn::IfThenElseZero(hn::Eq(get(rows, instant, k), hn::Zero(d)), gap) : gap, gaps, 0, k);
    }
    for (std::size_t k = 0; k < K; ++k) {
      V times = hn::Zero(d);
#pragma GCC unroll 8
      for (std::size_t i = 0; i < lanes; ++i) {
        times = hn::IfThenElse(hn::FirstN(d, i), times, hn::Set(d, time));
        time += gaps[k * lanes + i];
      }
      put(times, rows, slot::time, k);
    }
  }

  template <class Target, class Sum>
  static HWY_INLINE void pick(std::span<const Selection> selections, Target target_of, Sum sum_of,
                              std::uint64_t* outcomes) {
    V chosen[K], target[K];
    CLOCKRACE_VECTORS chosen[k] = hn::Zero(d);
    for (const Selection& selection : selections) {
      CLOCKRACE_VECTORS target[k] = target_of(selection, k);
      for (std::size_t j = selection.count; j-- > 0;) {
        const V outcome = from_bits(selection.first + j);
        CLOCKRACE_VECTORS chosen[k] =
            hn::IfThenElse(hn::Lt(target[k], sum_of(selection.sums + 1 + j, k)), outcome, chosen[k]);
      }
    }
    const hn::RebindToUnsigned<D> u;
    CLOCKRACE_VECTORS hn::StoreU(hn::BitCast(u, chosen[k]), u, outcomes + k * lanes);
  }

  static void winners(std::span<const Selection> selections, const double* rows, std::uint64_t* outcomes) {
    const auto own = [&](std::size_t row, std::size_t k) HWY_ATTR { return get(rows, row, k); };
    const auto target = [&](const Selection& selection, std::size_t k) HWY_ATTR { return own(selection.target, k); };
    pick(selections, target, own, outcomes);
  }

  static void guess(std::span<const Selection> selections, const double* uniforms, bool own_sums, const double* rows,
                    std::uint64_t* outcomes) {
    const auto among = [&](auto sum) HWY_ATTR {
      const auto target = [&](const Selection& selection, std::size_t k) HWY_ATTR {
        return hn::Mul(hn::LoadU(d, uniforms + k * lanes), sum(selection.total(), k));
      };
      pick(selections, target, sum, outcomes);
    };
    if (own_sums) return among([&](std::size_t row, std::size_t k) HWY_ATTR { return get(rows, row, k); });
    among([&](std::size_t row, std::size_t) HWY_ATTR { return hn::Set(d, rows[row * width + width - 1]); });
  }
};

}  // namespace clockrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
