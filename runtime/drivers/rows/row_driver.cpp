#include <clockrace/runtime/drivers/rows/row_driver.hpp>

#include <clockrace/systems/random.hpp>

namespace clockrace {

void RowDriver::follow_table() {
  width_ = table_.width();
  slots_ = table_.rows();
  targets_ = table_.row(rows_.target);
  next_changes_ = table_.row(rows_.next_change);
}

void RowDriver::open(std::size_t replicates) {
  table_.reset(replicates < fewest_lanes_ ? 1 : std::min(replicates, most_lanes_));
  follow_table();
}

void RowDriver::retire(LaneMask lanes) {
  if (live_ && lane_kernels(std::popcount(live_)).width < width_) {
    table_.narrow(live_);
    follow_table();
    std::size_t kept = 0;
    for_each_lane(live_, [&](std::size_t lane) { seats_[kept++] = seats_[lane]; });
    live_ = first_lanes(kept);
    lanes = first_lanes(width_) & ~live_;
  }
  for_each_lane(lanes, [&](std::size_t lane) { park(lane); });
}

void RowDriver::load_slots(std::size_t lane, const PathStart& start, double events) {
  const State state = table_.state(lane);
  for (std::size_t slot = 0; slot < start.slots.size(); ++slot) state[slot] = start.slots[slot];
  state[rows_.events] = events;
  state[rows_.target] = start.target;
}

void RowDriver::load_cohort(Job& job, const Cohort& cohort, Row stream) {
  const std::size_t count = cohort.from.size(), slots = net_.initial.size();
  job_ = &job;
  if (width_ != lane_kernels(count).width) open(count);
  live_ = first_lanes(count);
  vacant_ = first_lanes(width_) & ~live_;
  std::iota(seats_.begin(), seats_.end(), 0);
  for (Row k = 0; k <= slots; ++k) {
    double* row = table_.row(k < slots ? k : rows_.events);
#pragma GCC unroll 8
    for (std::size_t lane = 0; lane < count; ++lane) row[lane] = cohort.from[lane][k];
  }
  const StreamAddress& address = cohort.address;
  const Stream shared = derive_stream({address.seed, address.scenario, address.replicate}, Purpose::race);
  for (Row word = 0; word < shared.size(); ++word) {
    double* row = table_.row(stream + word);
    for (std::size_t lane = 0, first = address.particle; lane < count; ++lane)
      row[lane] = std::bit_cast<double>(particle_word(shared[word], first + lane));
  }
}

void RowDriver::store_cohort(const Cohort& cohort) {
  const std::size_t count = cohort.from.size(), slots = net_.initial.size(), stride = cohort.stride;
  for (Row k = 0; k <= slots; ++k) {
    const double* row = table_.row(k < slots ? k : rows_.events);
    double* to = cohort.to + k;
#pragma GCC unroll 8
    for (std::size_t lane = 0; lane < count; ++lane) to[lane * stride] = row[lane];
  }
  live_ = 0;
}

[[gnu::flatten]] void RowDriver::seed_rows(Row first, std::size_t lane, const StreamAddress& address,
                                           std::uint64_t which) {
  const Stream stream = derive_stream(address, Purpose::race, which);
  for (Row word = 0; word < stream.size(); ++word) at(first + word, lane) = std::bit_cast<double>(stream[word]);
}

}  // namespace clockrace
