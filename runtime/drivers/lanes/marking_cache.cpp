#include <clockrace/runtime/drivers/lanes/marking_cache.hpp>

#include <clockrace/runtime/drivers/lanes/lane_step.hpp>

namespace clockrace {
namespace {

constexpr int hash_bits = 12;
constexpr std::size_t most_numbers = 1 << 16;

// Below this, a uniform times a total may round to the total.
constexpr double least_total = 0x1p-1000;

std::uint64_t bits(double value) { return std::bit_cast<std::uint64_t>(value); }

}  // namespace

MarkingCache::MarkingCache(const Net& net, const LanePlan& plan)
    : net_(net),
      plan_(plan),
      runners_(std::max({plan.hazard_selection.count, plan.immediate_selection.count, 1U})),
      inputs_(accumulated() + plan.accumulated_rows.size()),
      size_(inputs_ + plan.lone.inputs.size()),
      room_(std::max(most_numbers, 16 * size_)),
      used_(room_) {}

const double* MarkingCache::find(LaneTable& table) {
  const std::vector<Row>& inputs = plan_.lone.inputs;
  const double* rows = table.rows();
  if (used_ + size_ > room_) make_room();
  // The products are independent of each other, so a long marking is quick to hash.
  constexpr std::uint64_t golden = 0x9E3779B97F4A7C15;
  std::uint64_t hash = 0, factor = golden;
  for (const Row row : inputs) {
    hash += (bits(rows[row]) ^ bits(rows[row]) >> 32) * factor;
    factor = std::rotl(factor, 23) + golden;
  }
  std::uint32_t& end = by_hash_[hash >> (64 - hash_bits)];
  if (end > 0) {
    const double* known = &numbers_[end - size_];
    const auto same = [&](Row row, double value) { return bits(rows[row]) == bits(value); };
    if (std::equal(inputs.begin(), inputs.end(), known + inputs_, same)) return known;
  }
  end = static_cast<std::uint32_t>(used_ + size_);
  return add(table);
}

const double* MarkingCache::link(const double* from, std::size_t way, LaneTable& table) {
  const std::size_t clearings = clearings_;
  const double* next = find(table);
  if (clearings == clearings_) links(from)[way] = next;
  return next;
}

// A full cache starts afresh.
void MarkingCache::make_room() {
  ++clearings_;
  used_ = 0;
  if (!numbers_) {
    numbers_ = std::make_unique_for_overwrite<double[]>(room_);
    links_ = std::make_unique_for_overwrite<const double*[]>(room_);
  }
  by_hash_.assign(1 << hash_bits, 0);
}

const double* MarkingCache::add(LaneTable& table) {
  double* marking = &numbers_[std::exchange(used_, used_ + size_)];
  std::fill_n(links(marking), runners_ + plan_.delays.size(), nullptr);
  ++evaluations_;
  weigh(plan_, table);
  const double* rows = table.rows();
  const bool instant = plan_.instant && rows[plan_.instant] != 0;
  const Selection& selection = instant ? plan_.immediate_selection : plan_.hazard_selection;
  const double sum = marking[total] = rows[selection.total()];
  const bool valid = instant ? sum < infinity : sum <= net_.max_hazard;
  const bool calm = valid && (sum == 0 || sum > least_total) && !(plan_.stop && rows[plan_.stop] != 0);
  marking[hazard] = !calm ? NAN : instant ? infinity : sum;
  marking[first_outcome] = selection.first;
  double* next = marking + sums;
  for (std::size_t j = 0; j < runners_; ++j) *next++ = j < selection.count ? rows[selection.sums + 1 + j] : infinity;
  for (const LaneDelay& delay : plan_.delays) *next++ = rows[delay.wanted];
  for (const Row row : plan_.accumulated_rows) *next++ = rows[row];
  for (const Row row : plan_.lone.inputs) *next++ = rows[row];
  return marking;
}

}  // namespace clockrace
