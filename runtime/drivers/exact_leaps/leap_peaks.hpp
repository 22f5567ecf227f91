// The peaks within leaps. A leap whose firings could pass a peak in some order is put off, since while the value rises
// a later one will pass it anyway. When the peak is read, only those that still could are halved, and only while they
// could.
#pragma once

#include <clockrace/runtime/drivers/exact_leaps/deal_plan.hpp>
#include <clockrace/runtime/drivers/exact_leaps/firing_order.hpp>

#include <deque>

namespace clockrace {

struct LeapPeaksPlan {
  struct Bounded {
    PeakSlots slots;
    Formula value, upper;  // the bound is over any order of the firings, from the time to the row `end`
    Row upper_row = 0;
    std::shared_ptr<const TimePeak> in_time;
    std::vector<Row> inputs;  // the slots that the value reads
  };

  LeapPeaksPlan() = default;
  // `rows_of_firings` are beside the flows.
  LeapPeaksPlan(LaneGraph& graph, const std::vector<LanePeak>& followed, const std::vector<DealtFlow>& flows,
                std::vector<Row> rows_of_firings, Row row_of_end);

  std::vector<Bounded> peaks;
  std::vector<Row> firings;
  Row end = 0, rows = 0;
  LaneProgram bound;
};

class LeapPeaks {
 public:
  LeapPeaks(const Net& net, const LeapPeaksPlan& plan, const std::vector<DealtFlow>& flows)
      : plan_(plan), flows_(flows), order_(net), scratch_(plan.rows) {}

  void start(std::size_t seat);
  // For firings whose bound is known. The state is that before them.
  void put_off(std::size_t seat, std::size_t peak, State state, std::span<const double> firings, const Stretch& stretch,
               double upper);
  // The same for every peak, with no bound at hand.
  void put_off(std::size_t seat, State state, std::span<const double> firings, const Stretch& stretch);
  // Brings the state's peaks up to date. They may be put back afterwards.
  void settle(std::size_t seat, State state);

 private:
  struct Entry {
    Stretch stretch;
    double upper;
    std::size_t numbers;  // where its firings and then its inputs begin
  };
  struct Backlog {
    std::vector<Entry> entries;
    std::vector<double> numbers;
    std::size_t review_at = 0;
    Peak found;
  };
  using Bounded = LeapPeaksPlan::Bounded;

  Backlog& backlog(std::size_t seat, std::size_t peak) { return backlogs_[seat * plan_.peaks.size() + peak]; }
  void drop_passed(Backlog& backlog, std::size_t width);
  void settle(Backlog& backlog, const Bounded& peak);
  double upper(const Bounded& peak, std::span<const double> firings, const Stretch& stretch);
  void search(Peak& found, const Bounded& peak, std::span<double> firings, const Stretch& stretch, std::size_t depth);
  void fire(std::span<const double> firings);

  const LeapPeaksPlan& plan_;
  const std::vector<DealtFlow>& flows_;
  FiringOrder order_;
  std::vector<Backlog> backlogs_;  // [seat, peak]
  std::vector<double> scratch_;    // one lane of the table
  std::deque<std::vector<double>> halves_;
};

}  // namespace clockrace
