#include <clockrace/runtime/study/moments.hpp>

#include <clockrace/systems/simd/targets.hpp>

#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "clockrace/runtime/study/moments.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace clockrace::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// With gap = right mean - left mean: mean += share * gap, and squares = left's + right's + spread * gap^2.
// Nothing is fused, so every instruction set rounds alike.
template <class Tag>
HWY_INLINE std::size_t join_from(Tag d, std::size_t i, Moments& left, const Moments& right, double share,
                                 double spread) {
  double *means = left.mean.data(), *squares = left.squares.data();
  const double *right_means = right.mean.data(), *right_squares = right.squares.data();
  const bool add_left = left.has_squares, add_right = right.has_squares;
  for (const std::size_t cells = left.mean.size(); i + hn::Lanes(d) <= cells; i += hn::Lanes(d)) {
    const auto mean = hn::LoadU(d, means + i);
    const auto gap = hn::Sub(hn::LoadU(d, right_means + i), mean);
    auto sum = hn::Mul(hn::Mul(gap, hn::Set(d, spread)), gap);
    if (add_left) sum = hn::Add(sum, hn::LoadU(d, squares + i));
    if (add_right) sum = hn::Add(sum, hn::LoadU(d, right_squares + i));
    hn::StoreU(hn::Add(mean, hn::Mul(gap, hn::Set(d, share))), d, means + i);
    hn::StoreU(sum, d, squares + i);
  }
  return i;
}

void join_cells(Moments& left, const Moments& right, double share, double spread) {
  const std::size_t rest = join_from(hn::ScalableTag<double>(), 0, left, right, share, spread);
  join_from(hn::CappedTag<double, 1>(), rest, left, right, share, spread);
}

}  // namespace clockrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace clockrace {

HWY_EXPORT(join_cells);

void join(Moments& left, Moments& right) {
  const std::uint64_t first = left.first, paths = left.paths + right.paths, count = left.count + right.count;
  // The heavier side takes in the lighter. The other way round, a mean of 1e-20 would be lost beside one of 1.
  if (left.weight < right.weight) std::swap(left, right);
  left.first = first;
  left.paths = paths;
  left.count = count;
  if (right.weight == 0) return;

  const double weight = left.weight + right.weight, kept = left.weight / weight, share = right.weight / weight;
  left.mean.resize(right.mean.size());
  left.squares.resize(right.mean.size());
  HWY_DYNAMIC_DISPATCH(join_cells)(left, right, share, left.weight * share);
  left.concentration = left.concentration * kept * kept + right.concentration * share * share;
  left.weight = weight;
  left.has_squares = true;
}

}  // namespace clockrace
#endif
