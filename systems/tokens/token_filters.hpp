// Keeps the weights that a sparse replicate's filters give its tokens, and chooses tokens by them.
//
// A weight that changes with the time is replaced by a bound over a window that is the token's own, and a token that is
// chosen by its bound is accepted by its weight. A window doubles when it runs out, and halves at a rejection.
//
// Under `match`, a group is the tokens that agree. An immediate join, or any that takes in order and does not count its
// choices, can take only the head of a group. So only heads have weights, and a group's size costs nothing.
#pragma once

#include <clockrace/systems/tokens/token_weights.hpp>

namespace clockrace {

// A row is one of a filter, numbered as TokenPlan::rows are. Every function may throw PathFailure.
class TokenFilters {
 public:
  void reset(const World& world);

  // Once the token has its record, and while it is still in its pool.
  void enter(World& world, TokenId token);
  void leave(World& world, TokenId token);
  // Around a change of its attributes.
  void unlist(World& world, TokenId token);
  void request_review(const World& world, std::uint32_t slot);

  bool settled() const { return changed_rows_.empty(); }
  // store(block, slot, total) changes a slot. Derived values must be up to date.
  void settle(World& world, const auto& store) {
    for (const std::uint32_t row : changed_rows_) {
      const TokenPlan::Row& plan = world.plan->tokens.rows[row];
      const std::uint32_t block = world.net->token_filters[plan.filter].totals;
      store(block, world.net->blocks[block].first + plan.row, reweigh(world, row));
    }
    changed_rows_.clear();
  }

  double window_end() const { return windows_.empty() ? infinity : windows_.front().end; }
  void pass_window(World& world);

  // None if the token is rejected.
  TokenId choose(World& world, const TokenInput& input, Instance taker);
  // The token of a later input that goes with the first one's.
  TokenId choose_match(World& world, const TokenFilter& filter, std::size_t input, TokenId first, Instance taker);

 private:
  struct Row {
    TokenWeights weights;
    std::vector<TokenId> to_weigh;  // some may have left since
    bool is_changed = false, weighs_all = false;
    double first_width = 0;  // of a token's windows
    TokenSet accepted;       // where heads are weighed: the tokens that the guard accepts, by group
    std::vector<double> groups_to_weigh;
  };
  struct WindowEnd {
    double end;
    std::uint32_t row;
    TokenId token;

    bool operator>(const WindowEnd& other) const {
      return std::tie(end, row, token) > std::tie(other.end, other.row, other.token);
    }
  };
  using Group = std::pair<TokenSet::const_iterator, TokenSet::const_iterator>;

  Row& changed(std::uint32_t row);
  void relist(World& world, TokenId token, bool is_listed);
  Group group(const World& world, const TokenFilter::Match& match, std::uint32_t row, double value) const;
  double matches_of(World& world, const TokenFilter& filter, std::uint32_t row, double value) const;
  void set_accepted(World& world, std::uint32_t row, TokenId token, bool is_accepted);
  void weigh_heads(World& world, std::uint32_t row);
  double reweigh(World& world, std::uint32_t row);
  double weight_of(World& world, std::uint32_t row, TokenId token);
  double open_window(World& world, std::uint32_t row, TokenId token);
  void resize_window(World& world, std::uint32_t row, TokenId token, double factor);
  bool is_stale(World& world, const WindowEnd& window);

  std::vector<Row> rows_;
  std::vector<std::uint32_t> changed_rows_;
  std::vector<TokenSet> lists_;     // beside TokenPlan::lists
  std::vector<WindowEnd> windows_;  // a heap
  std::size_t purge_at_ = 0;
};

}  // namespace clockrace
