#include <clockrace/systems/sums/running_sums.hpp>

#include <clockrace/systems/simd/targets.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "clockrace/systems/sums/running_sums.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace clockrace::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

std::size_t add_to_sums(const RunningSums& sums, const double* weights, double change, std::size_t count) {
  const hn::CappedTag<double, 8> d;
  const auto [values, wears, low, high] = sums;
  std::size_t k = 0;
  for (; k + hn::Lanes(d) <= count; k += hn::Lanes(d)) {
    const auto old = hn::LoadU(d, values + k), added = hn::Mul(hn::LoadU(d, weights + k), hn::Set(d, change));
    const auto sum = hn::Add(old, added),
               wear = hn::Add(hn::LoadU(d, wears + k), hn::Add(hn::Abs(old), hn::Abs(added)));
    const auto inside = hn::And(hn::Ge(sum, hn::LoadU(d, low + k)), hn::Le(sum, hn::LoadU(d, high + k)));
    if (!hn::AllTrue(d, hn::And(inside, hn::Le(wear, hn::Mul(hn::Abs(sum), hn::Set(d, most_wear)))))) break;
    hn::StoreU(sum, d, values + k);
    hn::StoreU(wear, d, wears + k);
  }
  return k;
}

}  // namespace clockrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace clockrace {

HWY_EXPORT(add_to_sums);

std::size_t add_within_brackets(const RunningSums& sums, const double* weights, double change, std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(add_to_sums)(sums, weights, change, count);
}

}  // namespace clockrace
#endif
