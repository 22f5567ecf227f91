#include <clockrace/systems/samplers/composition_rejection.hpp>

#include <cmath>

namespace clockrace {

namespace {

constexpr std::uint64_t fraction_mask = (std::uint64_t{1} << 52) - 1;
constexpr int subnormal_shift = 64, exponent_bias = 1023 + subnormal_shift, exponents = 2048 + subnormal_shift;

struct Split {
  std::uint32_t exponent;
  double acceptance;
};

Split split(double weight) {
  const bool subnormal = weight < 0x1p-1022;
  const auto bits = std::bit_cast<std::uint64_t>(subnormal ? weight * 0x1p64 : weight);
  return {static_cast<std::uint32_t>(bits >> 52) + (subnormal ? 0 : subnormal_shift),
          std::bit_cast<double>((bits & fraction_mask) | std::bit_cast<std::uint64_t>(0.5))};
}

}  // namespace

void CompositionRejection::Group::count(double acceptance, std::int64_t sign) {
  const auto mantissa = static_cast<std::int64_t>(acceptance * 0x1p53);
  high += sign * (mantissa >> 26);
  low += sign * (mantissa & ((1 << 26) - 1));
}

double CompositionRejection::Group::sum() const {
  return (static_cast<double>(high) * 0x1p-26 + static_cast<double>(low) * 0x1p-52) * floor;
}

void CompositionRejection::reset(std::size_t size) {
  items_.assign(size, Item{});
  for (; used_ > 0; --used_) group_at_[groups_[used_ - 1].exponent] = 0;
  sums_.reset(8);
}

std::uint32_t CompositionRejection::open_group(std::uint32_t exponent) {
  if (used_ == groups_.size()) groups_.emplace_back();
  if (used_ == sums_.size()) sums_.grow(std::size_t{8} * used_);
  Group& group = groups_[used_];
  group.members.clear();
  group.high = group.low = 0;
  group.floor = std::ldexp(1.0, static_cast<int>(exponent) - exponent_bias);
  group.exponent = exponent;
  group_at_[exponent] = static_cast<std::uint16_t>(used_ + 1);
  return used_++;
}

void CompositionRejection::set(std::size_t index, double weight) {
  assert(weight >= 0 && std::isfinite(weight));
  Item& item = items_[index];
  if (weight == item.weight) return;
  const auto [exponent, acceptance] = split(weight);
  const bool present = item.weight > 0;
  item.weight = weight + 0.0;
  if (present) {
    Group& old = groups_[item.group];
    Member& member = old.members[item.position];
    old.count(member.acceptance, -1);
    if (old.exponent == exponent) {
      member.acceptance = acceptance;
      old.count(acceptance, 1);
      return sums_.set(item.group, old.sum());
    }
    member = old.members.back();
    items_[member.index].position = item.position;
    old.members.pop_back();
    sums_.set(item.group, old.sum());
  }
  if (weight == 0) return;
  if (group_at_.empty()) group_at_.resize(exponents);
  item.group = group_at_[exponent] != 0 ? group_at_[exponent] - 1U : open_group(exponent);
  Group& group = groups_[item.group];
  item.position = static_cast<std::uint32_t>(group.members.size());
  group.members.push_back({acceptance, static_cast<std::uint32_t>(index)});
  group.count(acceptance, 1);
  sums_.set(item.group, group.sum());
}

}  // namespace clockrace
