#include <clockrace/systems/samplers/candidates.hpp>

namespace clockrace {

void Candidates::reset(const World& world) {
  const ChannelPlan& plan = world.plan->channels;
  weights_.reset(world);
  before_.resize(plan.instances.size() + WeightGroups::largest);
  scales_.assign(plan.owners.size(), 0);
  sums_.resize(plan.owners.size());
  has_moved_.assign(plan.owners.size(), 0);
  moved_.clear();
}

void Candidates::set_bounds(const World& world, std::uint32_t group, const double* bounds) {
  const std::uint32_t* first = &world.plan->channels.first_of_group[group];
  double sum = 0;
  for (std::uint32_t c = first[0]; c < first[1]; ++c) {
    before_[c] = sum;
    sum += bounds[c];
  }
  sums_[group] = sum;
}

bool Candidates::set_scale(World& world, std::uint32_t group, double scale) {
  constexpr std::size_t most_moves = 128;
  scales_[group] = scale;
  const double fresh = weight(group);
  if (!(fresh < infinity)) return false;
  if (next_ < batch_ && (world.plan->method != Method::rssa || moved_.size() == most_moves)) end_batch(world);
  if (next_ == batch_) {
    weights_.set(world, group, fresh);
    return true;
  }
  if (has_moved_[group] == 0) {
    moved_.push_back({group, weights_.selector().rounded_weight(group), 0});
    has_moved_[group] = static_cast<std::uint8_t>(moved_.size());
  }
  Move& move = moved_[has_moved_[group] - 1];
  const double excess = std::max(0.0, fresh - move.old);
  excess_ += excess - move.excess;
  move.excess = excess;
  turnover_ += std::abs(fresh - move.old);
  return true;
}

void Candidates::settle(World& world, bool at_start) {
  if (next_ < batch_ && turnover_ > weights_.selector().total() / 3) end_batch(world);
  if (next_ == batch_) at_start ? weights_.selector().standardise() : weights_.selector().settle();
  total_ = weights_.selector().total() + excess_;
}

void Candidates::end_batch(World& world) {
  if (next_ < batch_) steady_draws_ /= 4;
  next_ = batch_ = 0;
  for (const Move& move : moved_) {
    has_moved_[move.group] = 0;
    weights_.set(world, move.group, weight(move.group));
  }
  moved_.clear();
  excess_ = turnover_ = 0;
  weights_.selector().settle();
  total_ = weights_.selector().total();
}

void Candidates::draw_batch(World& world) {
  const std::uint32_t most = world.net->shortcuts.has(Shortcut::candidate_batches) ? BoundTree::most_picks : 1;
  batch_ = std::min(1 + steady_draws_ / 2, most);
  steady_draws_ = std::min<std::uint32_t>(steady_draws_ + batch_, 4 * BoundTree::most_picks);
  next_ = 0;
  weights_.selector().pick(world.variates, {groups_.data(), batch_});
  find_members(view(world), {groups_.data(), batch_}, channels_.data());
}

SumTree::Found Candidates::search(const World& world, SumTree::Found group) const {
  SumTree::Found channel{};
  find_members(view(world), {&group, 1}, &channel);
  return channel;
}

// Rounding may leave the point past the last excess, and then it is rejected.
SumTree::Found Candidates::from_excess(const World& world, double point) const {
  const Move* move = moved_.data();
  for (; move != &moved_.back() && point >= move->excess; ++move) point -= move->excess;
  return search(world, {move->group, move->old + point});
}

}  // namespace clockrace
