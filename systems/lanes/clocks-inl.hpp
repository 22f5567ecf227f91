// The kernels on rows of firing times.
#if defined(CLOCKRACE_LANES_CLOCKS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CLOCKRACE_LANES_CLOCKS_INL
#undef CLOCKRACE_LANES_CLOCKS_INL
#else
#define CLOCKRACE_LANES_CLOCKS_INL
#endif

#include <clockrace/components/net.hpp>
#include <clockrace/systems/lanes/rows-inl.hpp>

HWY_BEFORE_NAMESPACE();
namespace clockrace::HWY_NAMESPACE {

template <class D, std::size_t K>
struct ClockPasses : Rows<D, K> {
  CLOCKRACE_USING_ROWS;

  static void trim(const ClockRows& given, Row wanted_row, double* rows) {
    const ClockRows clocks = given;
    V wanted[K];
    CLOCKRACE_VECTORS {
      wanted[k] = get(rows, wanted_row, k);
      put(hn::Min(wanted[k], get(rows, clocks.used, k)), rows, clocks.used, k);
    }
    for (Row r = 0; r < clocks.count; ++r) {
      CLOCKRACE_VECTORS {
        const auto runs = hn::Gt(wanted[k], hn::Set(d, r));
        put(hn::IfThenElse(runs, get(rows, clocks.first + r, k), hn::Set(d, infinity)), rows, clocks.first + r, k);
      }
    }
  }

  // A lone lane's rows are side by side, so a vector holds several.
  static HWY_INLINE void earliest_alone(const EarliestRows& at, double* rows) {
    const hn::CappedTag<double, 8> full;
    double* times = rows + at.first;
    const auto least = [&]() HWY_ATTR {
      auto all = hn::LoadU(full, times);
      for (std::size_t r = hn::Lanes(full); r < at.count; r += hn::Lanes(full))
        all = hn::Min(all, hn::LoadU(full, times + r));
      return hn::MinOfLanes(full, all);
    };
    const auto time = least();
    std::size_t position = 0;
    LaneMask found = 0;
    for (std::size_t first = 0; first < at.count && !found; first += 64) {
      for (std::size_t r = first; r < std::min<std::size_t>(first + 64, at.count); r += hn::Lanes(full))
        found |= mask_bits(full, hn::Eq(time, hn::LoadU(full, times + r))) << (r - first);
      position = first + std::countr_zero(found);
    }
    rows[at.time] = hn::GetLane(time);
    rows[at.position] = static_cast<double>(position);
    if (!at.second) return;
    times[position] = infinity;
    rows[at.second] = hn::GetLane(least());
    times[position] = hn::GetLane(time);
  }

  static void earliest(const EarliestRows& given, double* rows) {
    const EarliestRows at = given;
    if constexpr (width == 1)
      if (at.count > 4) return earliest_alone(at, rows);
    V least[K], position[K];
    CLOCKRACE_VECTORS {
      least[k] = get(rows, at.first, k);
      position[k] = hn::Zero(d);
    }
    for (Row r = 1; r < at.count; ++r) {
      CLOCKRACE_VECTORS {
        const V candidate = get(rows, at.first + r, k);
        position[k] = hn::IfThenElse(hn::Lt(candidate, least[k]), hn::Set(d, r), position[k]);
        least[k] = hn::Min(least[k], candidate);
      }
    }
    CLOCKRACE_VECTORS {
      put(least[k], rows, at.time, k);
      put(position[k], rows, at.position, k);
    }
    if (!at.second) return;
    CLOCKRACE_VECTORS least[k] = hn::Set(d, infinity);
    for (Row r = 0; r < at.count; ++r) {
      CLOCKRACE_VECTORS least[k] =
          hn::IfThenElse(hn::Eq(position[k], hn::Set(d, r)), least[k], hn::Min(least[k], get(rows, at.first + r, k)));
    }
    CLOCKRACE_VECTORS put(least[k], rows, at.second, k);
  }

  static void remove(const ClockRows& given, Row rank, double* rows) {
    const ClockRows clocks = given;
    if constexpr (width == 1) return remove_alone(clocks, rows[rank], rows);
    V gone[K], later[K];
    CLOCKRACE_VECTORS {
      gone[k] = get(rows, rank, k);
      const V used = get(rows, clocks.used, k);
      put(hn::IfThenElse(hn::Lt(gone[k], used), hn::Sub(used, hn::Set(d, 1.0)), used), rows, clocks.used, k);
    }
    for (const Row first : {clocks.first, clocks.beside}) {
      if (!first) return;
      CLOCKRACE_VECTORS later[k] = hn::Set(d, infinity);
      for (Row r = clocks.count; r-- > 0;) {
        CLOCKRACE_VECTORS {
          const V own = get(rows, first + r, k);
          put(hn::IfThenElse(hn::Le(gone[k], hn::Set(d, r)), later[k], own), rows, first + r, k);
          later[k] = own;
        }
      }
    }
  }
};

}  // namespace clockrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
