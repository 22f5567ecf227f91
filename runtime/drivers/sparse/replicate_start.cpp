#include <clockrace/runtime/drivers/sparse/replicate_firing.hpp>

namespace clockrace {

SparseReplicate::SparseReplicate(const Net& net, const SparsePlan& plan)
    : world_{&net, &plan, net.until(), net.follows_log ? -1 : net.until()},
      has_channels_(!plan.channels.instances.empty()),
      has_contacts_(plan.delays.contact_families > 0),
      has_functionals_(net.functionals > 0) {
  for (const Family& family : net.families)
    books_branches_ |= family.timing == Timing::immediate && !family.terms.empty();
  world_.values.resize(std::size_t{plan.slots} * (has_channels_ ? 3 : 1));
  world_.values[plan.one] = 1;
  world_.values[plan.unlimited] = infinity;
}

void SparseReplicate::rebuild(const std::vector<double>& values, bool same_start) {
  std::copy(values.begin(), values.end(), world_.values.begin());
  tracked_.rebuild(world_, same_start);
  if (has_channels_) channels_.rebuild(world_, same_start);
  if (!same_start) start_values_.clear();
}

// Undoes the last replicate through the same updates that it made, which leaves just what rebuild() would.
void SparseReplicate::restore(const std::vector<double>& values) {
  if (!start_values_.empty()) {
    for (const std::uint32_t slot : world_.journal.slots()) world_.values[slot] = start_values_[slot];
    return tracked_.restore(world_);
  }
  const std::vector<Block>& blocks = world_.net->blocks;
  const std::vector<std::uint32_t>& slots = world_.journal.close();
  std::uint32_t block = 0;
  for (const std::uint32_t slot : slots) {
    if (slot >= values.size()) break;
    while (slot >= blocks[block].first + blocks[block].size) ++block;
    if (blocks[block].kind != Block::Kind::derived) set(block, slot, values[slot]);
  }
  tracked_.restore(world_);
  do {
    settle_derived();
  } while (tracked_.resum_used(
      world_, [&](std::uint32_t of, std::uint32_t slot, double value) { set_alone(of, slot, value); }));
  if (has_channels_) channels_.restore(world_, slots);
  if (!has_channels_ && world_.plan->readers.entries.empty()) start_values_ = world_.values;
}

void SparseReplicate::start(const std::vector<double>& values, bool same_start, const StreamAddress& address,
                            EventLog* log) {
  const Net& net = *world_.net;
  const SparsePlan& plan = *world_.plan;
  same_start &= std::exchange(whole_, false);
  world_.now() = events_ = 0;
  world_.address = address;
  world_.variates.seed(derive_stream(address, Purpose::variates));
  world_.draws.assign(net.common_random ? plan.instances : 0, 0);
  world_.queue.clear();
  world_.imminent.clear();
  world_.reached = {};
  ties_.clear();
  due_.clear();
  pending_ = {};
  instant_ = {};
  log_ = log;
  streaks_ = plan.channels.timed.empty() && plan.derived.in_time.empty() && plan.drifts.timed.empty() && !log &&
             net.stop.empty() && net.splitting.levels.empty() && !net.limits_hazard();
  purge_at_ = purge_imminent_at_ = least_purge;
  constexpr std::size_t least_worth_prefetching = 1 << 14;
  prefetched_until_ = plan.delays.delays.size() < least_worth_prefetching ? infinity : 0;
  review_at_ = std::min(InstantWatch::interval, net.max_events);
  const bool canonical = !has_channels_ || plan.method == Method::rssa || plan.method == Method::direct;
  if (same_start && canonical && world_.journal.complete() && !channels_.mended()) {
    restore(values);
  } else {
    rebuild(values, same_start);
  }
  constexpr std::size_t least_worth_a_journal = 512;
  const std::size_t size = plan.slots + plan.channels.instances.size() + plan.derived.terms.size();
  world_.journal.open(size < least_worth_a_journal ? 0 : size / 32);
  gates_.reset(world_);
  gates_.mark_immediates(world_, !same_start);
  delays_.reset(world_);
  if (!same_start) {
    occupied_at_start_.clear();
    for (std::uint32_t b = 0; b < net.blocks.size(); ++b)
      for (std::uint32_t k = 0; plan.blocks[b].first_pool != none && k < net.blocks[b].size; ++k)
        if (values[net.blocks[b].first + k] > 0) occupied_at_start_.emplace_back(b, net.blocks[b].first + k);
  }
  for (const auto& [block, slot] : occupied_at_start_) move_tokens(block, slot, values[slot], none);
  level_ = infinity;
  if (has_functionals_) drifts_.reset(world_, same_start);
  if (net.follows_log) return;
  fire_immediates();
  review();
  whole_ = true;
}

}  // namespace clockrace
