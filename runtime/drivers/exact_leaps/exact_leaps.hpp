// The leaps of a table's lanes. Each comes just before a single step, which tries its doubtful candidate if it has one.
// Whether a replicate leaps depends on that replicate alone.
#pragma once

#include <clockrace/runtime/drivers/exact_leaps/dealer.hpp>
#include <clockrace/runtime/drivers/exact_leaps/exact_leap_plan.hpp>

namespace clockrace {

class ExactLeaps {
 public:
  ExactLeaps(const Net& net, const ExactLeapPlan& plan, LaneTable& table)
      : net_(net),
        plan_(plan),
        table_(table),
        dealer_(net, plan.dealing),
        peaks_(net, plan.peaks, plan.dealing.flows),
        firings_(1) {}

  // A replicate's seat stays the same when its lane moves.
  void start(std::size_t lane, std::size_t seat, const StreamAddress& address) {
    table_.at(plan_.span, lane) = 0;
    seats_[seat].address = address;
    seats_[seat].next_check = plan_.first_check;
    seats_[seat].patience = plan_.least_patience;
    if (!plan_.peaks.peaks.empty()) peaks_.start(seat);
  }

  // The number of events at which a replicate that takes single steps next looks at whether to leap.
  double next_check(std::size_t seat) const { return seats_[seat].next_check; }
  // Does that, from the running sums of the hazards. Returns whether it leaps after this step.
  bool check(std::size_t lane, std::size_t seat);
  // After its last leap.
  void note_return(std::size_t lane, std::size_t seat);

  LaneMask leaping() { return ~table_.kernels().equal(plan_.span, 0, table_.rows()); }

  // Draws the leaps, from the running sums and the draws of a single step. Returns the lanes whose firings may not fit
  // their brackets.
  LaneMask draw();
  // Goes through such a lane's firings in order, and ends its leap at the first that leaves a bracket.
  void fire_in_order(std::size_t lane, std::size_t seat, EventLog* log);
  // For any other lane that leaps, if it has a log or the plan needs dealing.
  void deal(std::size_t lane, std::size_t seat, EventLog* log);
  // For those that fit, if there are peaks. `seats` are by lane.
  void put_off_peaks(LaneMask lanes, std::span<const std::size_t> seats);
  void settle_peaks(std::size_t lane, std::size_t seat) { peaks_.settle(seat, table_.state(lane)); }
  void post() { table_.run(plan_.post); }

 private:
  struct Seat {
    StreamAddress address;
    double next_check = 0, patience = 0, began_at = 0;  // in events
    std::uint64_t dealing_key = 0;
  };

  double fitting_span(State state, double& yield);
  void put_off_check(Seat& seat, double events) const;
  void take_firings(State state);  // into firings_[0]
  bool fits(State state, std::span<const double> firings);
  Stretch stretch_of(std::size_t seat, State state, double from, double to) const;
  std::optional<double> find_exit(const Dealer::Player& player, std::size_t seat, std::size_t depth, double from,
                                  double to);
  void fire(State state, std::span<const double> firings) const;

  const Net& net_;
  const ExactLeapPlan& plan_;
  LaneTable& table_;
  Dealer dealer_;
  LeapPeaks peaks_;
  std::array<Seat, most_lanes> seats_;
  std::vector<Variates> halving_;  // by seat

  std::vector<std::vector<double>> firings_;                      // for each depth of halving, beside the dealt flows
  std::vector<double> lows_, highs_, rises_, falls_, turnovers_;  // beside the counts
};

}  // namespace clockrace
