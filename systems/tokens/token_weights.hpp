// The weights that one row of a filter gives the tokens of its pool.
#pragma once

#include <clockrace/systems/samplers/sum_tree.hpp>
#include <clockrace/systems/tokens/records.hpp>

#include <map>

namespace clockrace {

// For a transition that takes at random, they are in a tree by the tokens' places in the bag. For one that takes the
// oldest or the newest, the tokens whose weight is not 0 are kept in order. Those weights are whole, as they count
// matches, so their running sum is exact.
class TokenWeights {
 public:
  // The time for which a weight is a bound on one that changes with the time.
  struct Window {
    double end = 0, width = 0;
  };

  void reset(Take take) {
    take_ = take;
    tree_.reset(take == Take::random ? 8 : 0);
    eligible_.clear();
    eligible_total_ = 0;
    windows_.clear();
  }

  double total() const { return take_ == Take::random ? tree_.total() : eligible_total_; }

  void set(World& world, TokenId token, double weight) {
    if (take_ == Take::random) return set_at(world.tokens[token].bag_position, weight);
    const auto entry = eligible_.try_emplace(key_of(world, token), 0).first;
    eligible_total_ += weight - std::exchange(entry->second, weight);
    if (weight == 0) eligible_.erase(entry);
  }

  // Before it leaves its pool, where the bag's last token will take its place.
  void remove(World& world, TokenId token) {
    if (take_ != Take::random) return set(world, token, 0);
    const std::size_t own = world.tokens[token].bag_position,
                      last = world.tokens.bags[world.tokens[token].pool].size() - 1;
    set_at(own, last < tree_.size() ? tree_.weight(last) : 0);
    set_at(last, 0);
    if (own < windows_.size()) windows_[own] = last < windows_.size() ? windows_[last] : Window{};
    if (last < windows_.size()) windows_[last] = {};
  }

  struct Choice {
    TokenId token;
    double height = 0;  // uniform below its weight
  };
  // The total must be positive.
  Choice choose(World& world, PoolId pool, Instance taker) const {
    if (take_ != Take::random) return {(take_ == Take::oldest ? *eligible_.begin() : *eligible_.rbegin()).first.token};
    const SumTree::Found found = tree_.find(world.uniform_for(taker) * tree_.total());
    return {world.tokens.bags[pool][found.index], found.remainder};
  }

  Window& window(const World& world, TokenId token) {
    const std::size_t position = world.tokens[token].bag_position;
    if (position >= windows_.size()) windows_.resize(2 * position + 8);
    return windows_[position];
  }

 private:
  void set_at(std::size_t position, double weight) {
    if (position >= tree_.size()) tree_.grow(4 * position);
    tree_.set(position, weight);
  }

  Take take_ = Take::random;
  SumTree tree_;
  std::map<TokenKey, double> eligible_;
  double eligible_total_ = 0;
  std::vector<Window> windows_;  // beside the bag
};

}  // namespace clockrace
