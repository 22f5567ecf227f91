#include <clockrace/runtime/study/moments.hpp>

#include <clockrace/systems/simd/targets.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "clockrace/runtime/study/moments.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace clockrace::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <class Tag>
struct Cells {
  hn::Vec<Tag> mean, squares;
};

// With gap = right mean - left mean: mean += share * gap, and squares = left's + right's + spread * gap^2.
// Nothing is fused, so every instruction set rounds alike.
template <class Tag>
HWY_INLINE Cells<Tag> joined(Tag d, Cells<Tag> left, Cells<Tag> right, double share, double spread) {
  const auto gap = hn::Sub(right.mean, left.mean);
  const auto finite = hn::Lt(hn::Abs(gap), hn::Set(d, HUGE_VAL));  // an infinite mean stays so
  return {hn::Add(left.mean, hn::IfThenElse(finite, hn::Mul(gap, hn::Set(d, share)), right.mean)),
          hn::Add(hn::Add(hn::Mul(hn::Mul(gap, hn::Set(d, spread)), gap), left.squares), right.squares)};
}

template <class Tag>
HWY_INLINE std::size_t join_from(Tag d, std::size_t i, Moments& left, const Moments& right, double share,
                                 double spread) {
  double *means = left.mean.data(), *squares = left.squares.data();
  const double *right_means = right.mean.data(), *right_squares = right.squares.data();
  const bool add_left = left.has_squares, add_right = right.has_squares;
  for (const std::size_t cells = left.mean.size(); i + hn::Lanes(d) <= cells; i += hn::Lanes(d)) {
    const Cells<Tag> both = joined(
        d, {hn::LoadU(d, means + i), add_left ? hn::LoadU(d, squares + i) : hn::Zero(d)},
        {hn::LoadU(d, right_means + i), add_right ? hn::LoadU(d, right_squares + i) : hn::Zero(d)}, share, spread);
    hn::StoreU(both.mean, d, means + i);
    hn::StoreU(both.squares, d, squares + i);
  }
  return i;
}

void join_cells(Moments& left, const Moments& right, double share, double spread) {
  const std::size_t rest = join_from(hn::ScalableTag<double>(), 0, left, right, share, spread);
  join_from(hn::CappedTag<double, 1>(), rest, left, right, share, spread);
}

// The whole tree over `paths` values of weight 1, in registers.
template <std::size_t paths, class Tag>
HWY_INLINE Cells<Tag> subtree(Tag d, const double* values, std::size_t stride) {
  if constexpr (paths == 1)
    return {hn::LoadU(d, values), hn::Zero(d)};
  else
    return joined(d, subtree<paths / 2>(d, values, stride), subtree<paths / 2>(d, values + paths / 2 * stride, stride),
                  0.5, paths / 4.0);
}

// The last vector may overlap the one before.
template <class Tag>
HWY_INLINE void bundle_with(Tag d, const double* values, std::size_t cells, double* means, double* squares) {
  for (std::size_t next = 0; next < cells; next += hn::Lanes(d)) {
    const std::size_t i = std::min(next, cells - hn::Lanes(d));
    const Cells<Tag> all = subtree<bundle_paths>(d, values + i, cells);
    hn::StoreU(all.mean, d, means + i);
    hn::StoreU(all.squares, d, squares + i);
  }
}

void bundle_cells(const double* values, std::size_t cells, double* means, double* squares) {
  const hn::ScalableTag<double> d;
  if (cells >= hn::Lanes(d)) return bundle_with(d, values, cells, means, squares);
  bundle_with(hn::CappedTag<double, 1>(), values, cells, means, squares);
}

template <class Tag>
HWY_INLINE std::size_t widen_from(Tag d, std::size_t i, Extremes& extremes, const double* least,
                                  const double* greatest) {
  double *low = extremes.least.data(), *high = extremes.greatest.data();
  for (const std::size_t cells = extremes.least.size(); i + hn::Lanes(d) <= cells; i += hn::Lanes(d)) {
    const auto below = hn::LoadU(d, least + i), above = hn::LoadU(d, greatest + i);
    hn::StoreU(hn::IfThenElse(hn::Lt(below, hn::LoadU(d, low + i)), below, hn::LoadU(d, low + i)), d, low + i);
    hn::StoreU(hn::IfThenElse(hn::Gt(above, hn::LoadU(d, high + i)), above, hn::LoadU(d, high + i)), d, high + i);
  }
  return i;
}

void widen_cells(Extremes& extremes, const double* least, const double* greatest) {
  const std::size_t rest = widen_from(hn::ScalableTag<double>(), 0, extremes, least, greatest);
  widen_from(hn::CappedTag<double, 1>(), rest, extremes, least, greatest);
}

}  // namespace clockrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace clockrace {

HWY_EXPORT(join_cells);
HWY_EXPORT(bundle_cells);
HWY_EXPORT(widen_cells);

void widen(Extremes& extremes, const std::vector<double>& least, const std::vector<double>& greatest) {
  HWY_DYNAMIC_DISPATCH(widen_cells)(extremes, least.data(), greatest.data());
}

void reduce_bundle(const double* values, std::size_t cells, double* means, double* squares) {
  HWY_DYNAMIC_DISPATCH(bundle_cells)(values, cells, means, squares);
}

namespace {

// The concentration of two runs of paths together, which have these shares of the weight.
double joined_concentration(double left, double left_share, double right, double right_share) {
  return left * left_share * left_share + right * right_share * right_share;
}

// One cell of a node, over the paths that have a value in it.
struct DefinedPart {
  MissingCell gap;
  double mean = 0, squares = 0;
};

// `next` is the first of the node's gaps that has not been taken.
DefinedPart take_part(const Moments& node, std::uint64_t cell, std::size_t& next) {
  const bool has_gap = next < node.gaps.size() && node.gaps[next].cell == cell;
  const MissingCell gap = has_gap ? node.gaps[next++] : MissingCell{cell, 0, node.weight, node.concentration};
  if (gap.weight == 0) return {gap};
  return {gap, node.mean[cell], node.has_squares ? node.squares[cell] : 0};
}

DefinedPart joined_part(DefinedPart heavy, DefinedPart light) {
  if (heavy.gap.weight < light.gap.weight) std::swap(heavy, light);
  heavy.gap.undefined += light.gap.undefined;
  if (light.gap.weight == 0) return heavy;
  const double weight = heavy.gap.weight + light.gap.weight, share = light.gap.weight / weight;
  const double difference = light.mean - heavy.mean;
  heavy.mean += std::isfinite(difference) ? share * difference : light.mean;
  heavy.squares += light.squares + heavy.gap.weight * share * difference * difference;
  heavy.gap.concentration =
      joined_concentration(heavy.gap.concentration, heavy.gap.weight / weight, light.gap.concentration, share);
  heavy.gap.weight = weight;
  return heavy;
}

// The cells in which either node has a gap.
void join_gaps(const Moments& left, const Moments& right, std::vector<DefinedPart>& parts) {
  const auto cell_of = [](const Moments& node, std::size_t gap) {
    return gap < node.gaps.size() ? node.gaps[gap].cell : UINT64_MAX;
  };
  parts.clear();
  for (std::size_t i = 0, j = 0; i < left.gaps.size() || j < right.gaps.size();) {
    const std::uint64_t cell = std::min(cell_of(left, i), cell_of(right, j));
    parts.push_back(joined_part(take_part(left, cell, i), take_part(right, cell, j)));
  }
}

// Every cell, as if none had a gap.
void join_whole(Moments& left, Moments& right) {
  const std::uint64_t first = left.first, paths = left.paths + right.paths, count = left.count + right.count;
  // The heavier side takes in the lighter. The other way round, a mean of 1e-20 would be lost beside one of 1.
  if (left.weight < right.weight) {
    std::swap(left, right);
    std::swap(left.extremes, right.extremes);
  }
  left.first = first;
  left.paths = paths;
  left.count = count;
  if (right.weight == 0) return;

  const double weight = left.weight + right.weight, kept = left.weight / weight, share = right.weight / weight;
  left.mean.resize(right.mean.size());
  left.squares.resize(right.mean.size());
  HWY_DYNAMIC_DISPATCH(join_cells)(left, right, share, left.weight * share);
  left.concentration = joined_concentration(left.concentration, kept, right.concentration, share);
  left.weight = weight;
  left.has_squares = true;
}

}  // namespace

void join(Moments& left, Moments& right) {
  if (left.gaps.empty() && right.gaps.empty()) return join_whole(left, right);
  thread_local std::vector<DefinedPart> parts;
  join_gaps(left, right, parts);
  join_whole(left, right);
  left.gaps.clear();
  for (const DefinedPart& part : parts) {
    left.gaps.push_back(part.gap);
    if (part.gap.weight == 0) continue;
    left.mean[part.gap.cell] = part.mean;
    if (left.has_squares) left.squares[part.gap.cell] = part.squares;
  }
}

}  // namespace clockrace
#endif
