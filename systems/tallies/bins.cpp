#include <clockrace/systems/tallies/bins.hpp>

#include <algorithm>
#include <limits>

namespace clockrace {
namespace {

std::vector<Bin> merged(const std::vector<Bin>& some, const std::vector<Bin>& others) {
  std::vector<Bin> all;
  auto other = others.begin();
  for (Bin bin : some) {
    for (; other != others.end() && other->key < bin.key; ++other) all.push_back(*other);
    if (other != others.end() && other->key == bin.key) bin.count += (other++)->count;
    all.push_back(bin);
  }
  all.insert(all.end(), other, others.end());
  all.shrink_to_fit();
  return all;
}

}  // namespace

double bin_value(std::uint64_t key) {
  constexpr int per_octave = 1 << bins::fraction_bits, bias = 1023 + bins::subnormal_octaves;
  const auto place = static_cast<std::uint32_t>(key);
  if (place == bins::zero) return 0;
  const auto rank = static_cast<int>(place > bins::zero ? place - bins::zero : bins::zero - place);
  const double size =
      std::min(std::ldexp(1 + static_cast<double>(rank % per_octave) / per_octave, rank / per_octave - bias),
               std::numeric_limits<double>::max());
  return place > bins::zero ? size : -size;
}

std::span<const Bin> bins_of_cell(std::span<const Bin> all, std::uint32_t cell) {
  const auto first = std::ranges::partition_point(all, [&](const Bin& bin) { return bin.key >> 32 < cell; });
  return {first, std::ranges::partition_point(all, [&](const Bin& bin) { return bin.key >> 32 <= cell; })};
}

// The table is kept at most a quarter full.
void BinCounter::insert(std::uint32_t& entry, Bin bin) {
  entry = static_cast<std::uint32_t>(bins_.size());
  bins_.push_back(bin);
  if (4 * bins_.size() <= table_.size()) return;
  table_.assign(2 * table_.size(), vacant);
  --shift_;
  for (std::uint32_t position = 0; position < bins_.size(); ++position) entry_for(bins_[position].key) = position;
}

// A search passes only the entries of earlier bins, so the latest can always be found and removed.
void BinCounter::clear() {
  for (; !bins_.empty(); bins_.pop_back()) entry_for(bins_.back().key) = vacant;
}

void merge(Histograms& all, const Histograms& more) {
  for (const auto& [scenario, bins] : more) all[scenario] = merged(all[scenario], bins);
}

}  // namespace clockrace
