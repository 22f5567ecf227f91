// What a firing does with tokens that have attributes, or that it chooses one by one.
//
// It chooses the tokens of its inputs and shows them in their views. Those that it takes are carried, with any new
// ones, until its `do` has run. Only then do they reach the outputs, so `order` sees what `do` has assigned.
#pragma once

#include <clockrace/components/replicate_state.hpp>
#include <clockrace/systems/tokens/token_filters.hpp>

namespace clockrace {

class SparseReplicate;

// Every function may throw PathFailure.
class TokenMoves {
 public:
  explicit TokenMoves(SparseReplicate& replicate) : r_(replicate) {}

  TokenFilters filters;

  void reset();

  // The steps of a firing, in order. The first returns false if a token is rejected, and the firing is then called off.
  bool choose(Instance instance, TokenId own);
  std::span<const TokenId> chosen() const { return chosen_; }  // beside Family::token_inputs
  // None unless a token has been chosen there.
  TokenId chosen_in(PoolId pool) const;
  // Before the token leaves its pool.
  void take(std::uint32_t block, TokenId token);
  void make_outputs(Instance instance);
  void deliver(Instance instance);

  // These need a log, whose last event is the firing, and come after the tokens are taken.
  void log_inputs(Instance instance);
  void log_taken(std::uint32_t column, PoolId pool);

  // A token that no reaction has moved.
  void add_new(std::uint32_t block, std::uint32_t slot);

  void save(ReplicateState& saved);
  // In place of add_new(), for all of a slot's tokens.
  void restore(std::uint32_t block, std::uint32_t slot, const std::vector<double>& records);

 private:
  struct Carried {
    std::uint32_t kind;
    TokenId token;  // that it was, or none if it is new
    PoolId source;
  };

  double* record(std::size_t carried);
  double* carry(std::uint32_t kind, TokenId token);
  void make(std::uint32_t kind);  // in its own view
  void read_view(std::uint32_t view, double* record) const;
  void keep_assigned(const TokenInput& input, TokenId token);
  void log_output(Instance instance, std::uint32_t slot, const double* record);
  void put(std::uint32_t block, std::uint32_t slot, double* record);
  void place(std::uint32_t block, std::uint32_t slot, const double* record);

  SparseReplicate& r_;
  std::vector<TokenId> chosen_;
  std::vector<Carried> carried_;
  std::vector<double> records_;  // beside them
  std::vector<double> lone_record_;
  ColumnBy<PoolId, TokenSet> orders_;  // of the places that have one
};

}  // namespace clockrace
