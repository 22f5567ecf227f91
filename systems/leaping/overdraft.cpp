#include <clockrace/systems/leaping/overdraft.hpp>

#include <algorithm>
#include <cmath>

namespace clockrace {
namespace {

// A debt may go round a cycle of places, and shrink only slowly. After this many turns, all that drains one is undone.
constexpr std::size_t most_turns = 1000;
// A real debt below this is less than the rounding of a few tokens, and is not worth following round.
constexpr double negligible_debt = 1e-15;

struct Reduction {
  const LeapLedger& ledger;
  State state;
  std::vector<std::uint32_t>& owing;

  // The tokens that these firings take. A Langevin firing may be negative, and then takes what it would give.
  double taken(const Amount& entry) const { return std::max(0.0, -entry.amount * state[entry.row]); }

  double drain(std::uint32_t account) const {
    double total = 0;
    for (const Amount& entry : ledger.by_account[account]) total += taken(entry);
    return total;
  }

  void undo(Row firing, double firings) const {
    state[firing] -= firings;
    for (const Amount& change : ledger.by_firing[firing - ledger.first_firing]) {
      double& count = state[ledger.accounts[change.row]];
      const bool sound = count >= 0;
      count -= firings * change.amount;
      if (sound && count < 0) owing.push_back(change.row);
    }
  }

  void undo_share(std::uint32_t account, double share) const {
    for (const Amount& entry : ledger.by_account[account]) {
      const double firings = ledger.whole ? std::floor(share * state[entry.row]) : share * state[entry.row];
      if (taken(entry) > 0 && firings != 0) undo(entry.row, firings);
    }
  }

  // One firing, chosen by the tokens that it took.
  void undo_one(std::uint32_t account, double uniform) const {
    double point = uniform * drain(account);
    Row chosen = 0;
    for (const Amount& entry : ledger.by_account[account]) {
      if (point >= 0 && taken(entry) > 0) chosen = entry.row;
      point -= taken(entry);
    }
    undo(chosen, 1);
  }
};

}  // namespace

void reduce_firings(const LeapLedger& ledger, std::uint32_t first, State state, Variates& variates,
                    std::vector<std::uint32_t>& owing) {
  const Reduction reduction{ledger, state, owing};
  owing.assign(1, first);
  for (std::size_t turn = 0; turn < owing.size(); ++turn) {
    const std::uint32_t account = owing[turn];
    double& count = state[ledger.accounts[account]];
    if (ledger.may_owe[account]) continue;
    if (count < 0 && count > -negligible_debt) count = 0;
    if (count >= 0) continue;
    reduction.undo_share(account, turn < most_turns ? std::min(1.0, -count / reduction.drain(account)) : 1);
    while (ledger.whole && count < 0) reduction.undo_one(account, variates.uniform());
    // Real firings have been reduced to leave exactly 0, but for rounding.
    if (!ledger.whole && (count < 0 || turn < most_turns)) count = 0;
  }
}

}  // namespace clockrace
