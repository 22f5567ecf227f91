// Which bin a value goes in, and how bins are counted and merged.
#pragma once

#include <clockrace/components/histogram.hpp>

#include <bit>
#include <cmath>
#include <span>

namespace clockrace {

namespace bins {
constexpr int fraction_bits = 6, dropped_bits = 52 - fraction_bits;
constexpr int subnormal_octaves = 64;  // room below the least exponent of a normal number
constexpr std::uint32_t zero = 1U << 31;
}  // namespace bins

// The value must be finite. A double's bits ascend with its size, so rounding them rounds the number.
inline std::uint64_t bin_key(std::uint32_t cell, double value) {
  const auto rounded = [](double size) {
    constexpr std::uint64_t half = std::uint64_t{1} << (bins::dropped_bits - 1);
    return static_cast<std::uint32_t>((std::bit_cast<std::uint64_t>(size) + half) >> bins::dropped_bits);
  };
  constexpr std::uint64_t largest_subnormal = (std::uint64_t{1} << 52) - 1;
  const double size = std::abs(value);
  std::uint32_t rank = (rounded(size) + (bins::subnormal_octaves << bins::fraction_bits)) * (size != 0);
  if (std::bit_cast<std::uint64_t>(size) - 1 < largest_subnormal) [[unlikely]]
    rank = rounded(std::ldexp(size, bins::subnormal_octaves));
  return std::uint64_t{cell} << 32 | (value < 0 ? bins::zero - rank : bins::zero + rank);
}

// The number to which the bin's values round.
double bin_value(std::uint64_t key);

// Those of one cell, among bins in order of key.
std::span<const Bin> bins_of_cell(std::span<const Bin> all, std::uint32_t cell);

// Bins in the order of their first use, with a hash table to find them. All its costs go by the bins that are used.
class BinCounter {
 public:
  void add(std::uint64_t key, std::uint64_t count) {
    std::uint32_t& entry = entry_for(key);
    if (entry == vacant) [[unlikely]]
      return insert(entry, {key, count});
    bins_[entry].count += count;
  }

  const std::vector<Bin>& bins() const { return bins_; }
  void clear();

 private:
  static constexpr std::uint32_t vacant = ~0U;
  static constexpr int first_table_bits = 4;

  // Multiples of the golden ratio spread consecutive keys evenly, so that they seldom collide.
  std::uint32_t& entry_for(std::uint64_t key) {
    std::size_t at = key * 0x9E3779B97F4A7C15 >> shift_;
    while (table_[at] != vacant && bins_[table_[at]].key != key) at = (at + 1) & (table_.size() - 1);
    return table_[at];
  }
  void insert(std::uint32_t& entry, Bin bin);

  std::vector<Bin> bins_;
  std::vector<std::uint32_t> table_ = std::vector(1 << first_table_bits, vacant);  // positions in bins_
  int shift_ = 64 - first_table_bits;
};

void merge(Histograms& all, const Histograms& more);

}  // namespace clockrace
