#include <clockrace/systems/queues/ranks.hpp>

#include <clockrace/systems/simd/targets.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "clockrace/systems/queues/ranks.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace clockrace::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

void rank_times(const double* times, std::size_t count, std::uint8_t* ranks) {
  const hn::CappedTag<double, 8> d;
  const hn::RebindToSigned<decltype(d)> whole;
  std::int64_t later[most_ranked];
  for (std::size_t first = 0; first < count; first += hn::Lanes(d)) {
    const auto own = hn::LoadU(d, times + first);
    auto even = hn::Zero(whole), odd = even;
    for (std::size_t j = 0; j < count; j += 2) {
      even = hn::Sub(even, hn::BitCast(whole, hn::VecFromMask(d, hn::Lt(own, hn::Set(d, times[j])))));
      odd = hn::Sub(odd, hn::BitCast(whole, hn::VecFromMask(d, hn::Lt(own, hn::Set(d, times[j + 1])))));
    }
    hn::StoreU(hn::Add(even, odd), whole, later + first);
  }
  for (std::size_t i = 0; i < count; ++i) ranks[i] = static_cast<std::uint8_t>(later[i]);
}

}  // namespace clockrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace clockrace {

HWY_EXPORT(rank_times);

void count_later(const double* times, std::size_t count, std::uint8_t* ranks) {
  HWY_DYNAMIC_DISPATCH(rank_times)(times, count, ranks);
}

}  // namespace clockrace
#endif
