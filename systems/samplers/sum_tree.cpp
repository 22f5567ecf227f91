#include <clockrace/systems/samplers/sum_tree.hpp>

#include <algorithm>
#include <cmath>

namespace clockrace {

void SumTree::reset(std::size_t size) {
  size_ = size;
  total_ = 0;
  depth_ = 0;
  std::size_t nodes = 0, width = std::max<std::size_t>(size, 1);
  do {
    width = (width + fan - 1) / fan;
    first_[depth_++] = static_cast<std::uint32_t>(nodes);
    nodes += width;
  } while (width > 1);
  nodes_.assign(nodes, Node{});
}

void SumTree::grow(std::size_t size) {
  if (size <= size_) return;
  SumTree larger(size);
  for (std::size_t i = 0; i < size_; ++i)
    if (weight(i) > 0) larger.set(i, weight(i));
  *this = std::move(larger);
}

double SumTree::just_below(double weight) { return std::nextafter(weight, 0.0); }

}  // namespace clockrace
