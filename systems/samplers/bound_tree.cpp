#include <clockrace/systems/samplers/bound_tree.hpp>

#include <clockrace/systems/simd/targets.hpp>

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "clockrace/systems/samplers/bound_tree.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace clockrace::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
constexpr std::size_t fan = BoundTree::fan;

void add_units(BoundTree::Levels& tree, std::size_t index, std::int64_t change) {
  static constexpr std::int64_t steps[]{0, 0, 0, 0, 0, 0, 0, 0, -1, -1, -1, -1, -1, -1, -1, -1};
  const hn::CappedTag<std::int64_t, fan> d;
  BoundTree::Levels::Node* nodes = tree.nodes.data();
  for (std::uint32_t level = 0, depth = tree.depth; level < depth; ++level, index /= fan) {
    std::int64_t* before = nodes[tree.first[level] + index / fan].before.data();
    for (std::size_t i = 0; i < fan; i += hn::Lanes(d)) {
      const auto added = hn::And(hn::Set(d, change), hn::LoadU(d, steps + fan - 1 - index % fan + i));
      hn::Store(hn::Add(hn::Load(d, before + i), added), d, before + i);
    }
  }
}

void descend(const BoundTree::Levels& tree, const double* uniforms, SumTree::Found* picks, std::size_t count) {
  const hn::CappedTag<std::int64_t, fan> d;
  std::int64_t targets[BoundTree::most_picks];
  const std::int64_t total = tree.total;
  const double unit = tree.unit;
  for (std::size_t k = 0; k < count; ++k) {
    const double point = uniforms[k] * static_cast<double>(total);
    targets[k] = std::min(static_cast<std::int64_t>(point), total - 1);
    picks[k] = {0, point - static_cast<double>(targets[k])};
  }
  for (std::uint32_t level = tree.depth; level-- > 0;) {
    const BoundTree::Levels::Node* nodes = tree.nodes.data() + tree.first[level];
    for (std::size_t k = 0; k < count; ++k) {
      const std::int64_t* before = nodes[picks[k].index].before.data();
      std::size_t child = fan - 1;
      for (std::size_t i = 0; i < fan; i += hn::Lanes(d))
        child -= hn::CountTrue(d, hn::Gt(hn::Load(d, before + i), hn::Set(d, targets[k])));
      targets[k] -= before[child];
      picks[k].index = static_cast<std::uint32_t>(picks[k].index * fan + child);
    }
  }
  for (std::size_t k = 0; k < count; ++k)
    picks[k].remainder = (picks[k].remainder + static_cast<double>(targets[k])) * unit;
}

void search_groups(const WeightGroups& groups, const SumTree::Found* picks, std::size_t count,
                   SumTree::Found* members) {
  const hn::CappedTag<double, 8> d;
  for (std::size_t k = 0; k < count; ++k) {
    const std::uint32_t first = groups.first[picks[k].index], size = groups.first[picks[k].index + 1] - first;
    const double scale = groups.scales[picks[k].index], point = picks[k].remainder;
    std::uint32_t passed = 0;
    for (std::size_t i = 0; i < WeightGroups::largest; i += hn::Lanes(d)) {
      std::uint8_t bits[8]{};
      const auto before = hn::Mul(hn::LoadU(d, groups.before + first + i), hn::Set(d, scale));
      hn::StoreMaskBits(d, hn::Le(before, hn::Set(d, point)), bits);
      passed |= std::uint32_t{bits[0]} << i;
    }
    const std::uint32_t member = first + std::popcount(passed & ((1U << size) - 1)) - 1;
    members[k] = {member, point - groups.before[member] * scale};
  }
}

}  // namespace clockrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace clockrace {

HWY_EXPORT(add_units);
HWY_EXPORT(descend);
HWY_EXPORT(search_groups);

namespace {

// Keeps round totals away from the points at which the unit changes.
constexpr double offset = 1.37;

}  // namespace

void BoundTree::reset(std::size_t size) {
  leaves_.assign(size, {});
  levels_.depth = 0;
  do {
    size = (size + fan - 1) / fan;
    levels_.first[levels_.depth + 1] = levels_.first[levels_.depth] + static_cast<std::uint32_t>(size);
    ++levels_.depth;
  } while (size > 1);
  levels_.nodes.assign(levels_.first[levels_.depth], {});
  levels_.total = 0;
  levels_.unit = per_unit_ = 1;
  // Rounding adds at most a unit to each weight.
  least_total_ = 256 * static_cast<std::int64_t>(leaves_.size() + 16);
}

void BoundTree::grow(std::size_t size) {
  if (size <= leaves_.size()) return;
  const LargeColumn<Leaf> old = leaves_;
  reset(size);
  std::copy(old.begin(), old.end(), leaves_.begin());
  if (!old.empty()) choose_unit();
}

void BoundTree::set(std::size_t index, double weight) {
  Leaf& leaf = leaves_[index];
  leaf.weight = weight;
  const double units = weight * per_unit_;
  // A total that has leapt is likely to fall back, so it is left more room below.
  if (units + static_cast<double>(levels_.total) > 0x1p62) [[unlikely]]
    return choose_unit(58);
  const std::int64_t whole = static_cast<std::int64_t>(units) + (weight > 0), change = whole - leaf.units;
  leaf.units = whole;
  levels_.total += change;
  HWY_DYNAMIC_DISPATCH(add_units)(levels_, index, change);
}

void BoundTree::pick(Variates& variates, std::span<SumTree::Found> picks) const {
  double uniforms[most_picks];
  if (picks.size() == most_picks) {
    variates.uniforms(uniforms);
  } else {
    std::generate_n(uniforms, picks.size(), [&] { return variates.uniform(); });
  }
  HWY_DYNAMIC_DISPATCH(descend)(levels_, uniforms, picks.data(), picks.size());
}

void BoundTree::pick(detail::SplitMix& variates, std::span<SumTree::Found> picks) const {
  for (SumTree::Found& found : picks) {
    const double uniform = variates.uniform();
    HWY_DYNAMIC_DISPATCH(descend)(levels_, &uniform, &found, 1);
  }
}

// The margins are wider than all rounding, so within them choose_unit() would change nothing.
void BoundTree::standardise() {
  const double size = offset * static_cast<double>(levels_.total) * 0x1p-44;
  if (levels_.total == 0 ? levels_.unit != 0x1p-1000 : size < 1.001 || size > 1.999) choose_unit();
}

// The total becomes about 2^bits units. The usual 44 leave it room to rise 2^18-fold and to fall further.
void BoundTree::choose_unit(int bits) {
  double sum = 0;
  for (const Leaf& leaf : leaves_) sum += leaf.weight * 0x1p-32;  // it must not overflow
  const int exponent = std::clamp(sum > 0 ? std::ilogb(offset * sum) + 32 - bits : -1000, -1000, 1000);
  levels_.unit = std::ldexp(1.0, exponent);
  per_unit_ = std::ldexp(1.0, -exponent);
  std::vector<std::int64_t> sums(leaves_.size());
  for (std::size_t i = 0; i < sums.size(); ++i)
    sums[i] = leaves_[i].units = static_cast<std::int64_t>(leaves_[i].weight * per_unit_) + (leaves_[i].weight > 0);
  for (std::uint32_t level = 0; level < levels_.depth; ++level) {
    const std::size_t nodes = levels_.first[level + 1] - levels_.first[level];
    sums.resize(nodes * fan);
    for (std::size_t node = 0; node < nodes; ++node) {
      std::int64_t running = 0;
      for (std::size_t i = 0; i < fan; ++i) {
        levels_.nodes[levels_.first[level] + node].before[i] = running;
        running += sums[node * fan + i];
      }
      sums[node] = running;
    }
    sums.resize(nodes);
  }
  levels_.total = sums.empty() ? 0 : sums[0];
}

void find_members(const WeightGroups& groups, std::span<const SumTree::Found> picks, SumTree::Found* members) {
  HWY_DYNAMIC_DISPATCH(search_groups)(groups, picks.data(), picks.size(), members);
}

}  // namespace clockrace
#endif
