#include <clockrace/systems/samplers/bound_tree.hpp>

#include <algorithm>
#include <cmath>

namespace clockrace {
namespace {

// Keeps round totals away from the points at which the unit changes.
constexpr double offset = 1.37;

}  // namespace

void BoundTree::reset(std::size_t size) {
  leaves_.assign(size, {});
  depth_ = 0;
  do {
    size = (size + fan - 1) / fan;
    first_[depth_ + 1] = first_[depth_] + static_cast<std::uint32_t>(size);
    ++depth_;
  } while (size > 1);
  nodes_.assign(first_[depth_], {});
  total_ = 0;
  unit_ = per_unit_ = 1;
  // Rounding adds at most a unit to each weight.
  least_total_ = 256 * static_cast<std::int64_t>(leaves_.size() + 16);
}

// The margins are wider than all rounding, so within them choose_unit() would change nothing.
void BoundTree::standardise() {
  const double size = offset * static_cast<double>(total_) * 0x1p-44;
  if (total_ == 0 ? unit_ != 0x1p-1000 : size < 1.001 || size > 1.999) choose_unit();
}

// The total becomes about 2^44 units, which leaves it room to rise 2^18-fold and to fall further.
void BoundTree::choose_unit() {
  double sum = 0;
  for (const Leaf& leaf : leaves_) sum += leaf.weight * 0x1p-32;  // it must not overflow
  const int exponent = std::clamp(sum > 0 ? std::ilogb(offset * sum) + 32 - 44 : -1000, -1000, 1000);
  unit_ = std::ldexp(1.0, exponent);
  per_unit_ = std::ldexp(1.0, -exponent);
  std::vector<std::int64_t> sums(leaves_.size());
  for (std::size_t i = 0; i < sums.size(); ++i)
    sums[i] = leaves_[i].units = static_cast<std::int64_t>(leaves_[i].weight * per_unit_) + (leaves_[i].weight > 0);
  for (std::uint32_t level = 0; level < depth_; ++level) {
    const std::size_t nodes = first_[level + 1] - first_[level];
    sums.resize(nodes * fan);
    for (std::size_t node = 0; node < nodes; ++node) {
      std::int64_t running = 0;
      for (std::size_t i = 0; i < fan; ++i)
        running = (nodes_[first_[level] + node].before[i] = running) + sums[node * fan + i];
      sums[node] = running;
    }
    sums.resize(nodes);
  }
  total_ = sums.empty() ? 0 : sums[0];
}

}  // namespace clockrace
