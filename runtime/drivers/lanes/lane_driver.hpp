// The driver of the direct method on SIMD lanes, and of exact leaps between its steps.
#pragma once

#include <clockrace/runtime/drivers/exact_leaps/exact_leaps.hpp>
#include <clockrace/runtime/drivers/lanes/forecast.hpp>
#include <clockrace/runtime/drivers/lanes/lane_clocks.hpp>
#include <clockrace/runtime/drivers/lanes/lane_log.hpp>
#include <clockrace/runtime/drivers/lanes/lane_queues.hpp>
#include <clockrace/runtime/drivers/lanes/lone_choice.hpp>
#include <clockrace/runtime/drivers/lanes/marking_cache.hpp>
#include <clockrace/runtime/drivers/lanes/turns.hpp>
#include <clockrace/runtime/drivers/rows/row_driver.hpp>
#include <clockrace/systems/firing/schedule.hpp>
#include <clockrace/systems/tokens/making.hpp>

namespace clockrace {

class LaneDriver final : public RowDriver {
 public:
  LaneDriver(const Net& net, const LanePlan& plan);

  void start(std::size_t lane, const PathStart& start) override;
  void read_accumulated(std::size_t lane, double time) override;
  void close(std::size_t lane, double time, Status status) override;

 private:
  // What a replicate keeps outside the rows. It stays put when its lane moves.
  struct Seat {
    LaneClocks clocks;
    Schedule schedule;
    InstantWatch instant;
    Variates variates;
    TallySheet* tallies = nullptr;
    std::int64_t token_number = 0;  // of the first that the firing took from a queue
  };

  Seat& own(std::size_t lane) { return own_[seats_[lane]]; }
  Instance outcome_in(Row row, std::size_t lane) { return plan_.outcomes[static_cast<std::size_t>(at(row, lane))]; }

  // A firing, and the kind of token that it is making, if it is.
  struct Culprit {
    Instance instance;
    const TokenKind* making = nullptr;
  };
  template <class Code>
  void for_each_blamed(LaneMask lanes, Culprit culprit, Code code) {
    for_each_live(lanes, [&](std::size_t lane) {
      try {
        code(lane);
      } catch (const PathFailure& failure) {
        throw blame(net_, culprit.instance, culprit.making ? blame_making(*culprit.making, failure) : failure);
      }
    });
  }

  // In lane_driver.cpp: a path from its start to its end.
  void open(std::size_t replicates) override;
  void retire(LaneMask lanes) override;
  void park(std::size_t lane) override;
  void park_single_steps(std::size_t lane);
  void begin(std::size_t lane, const PathStart& start, double events);
  void restore(std::size_t lane, const PathStart& start, const ReplicateState& saved) override;
  void save_own(std::size_t lane, double time, ReplicateState& saved) override;
  void advance() override;
  void step_all(LaneMask leaping = 0);
  void weigh_all();
  void draw();
  void scatter();
  void bound_window();
  template <bool next>
  LaneMask start_plain_clocks(const LaneDelay& delay, LaneMask lanes);
  void review_clocks();
  void move_clocks();
  void log_outcome(std::size_t lane, std::size_t outcome);

  // Tells the job if the lane's time has passed its target. Returns whether it goes on.
  bool pass_target(std::size_t lane);
  void note_peaks(Row from, Row to);
  void note_current_peaks(std::size_t lane, double time);
  double area(std::size_t lane, const LaneIntegral& integral, double to);

  // Lanes that are set aside go on computing, as empty lanes do, and then they get their rows back.
  void set_aside(LaneMask lanes);
  void bring_back();

  // In lane_moves.cpp.
  void advance_with_queues();
  LaneMask crowded_out();
  void serve(const LaneDelay& delay);
  void find_real_times();
  void move_tokens(LaneMask lanes, std::size_t outcome);
  void log_taken(std::size_t lane, std::size_t outcome);
  void log_id(std::size_t lane, std::uint32_t column, Row view);
  void dequeue(LaneMask lanes, const QueuePlan::Take& take);
  void make_tokens(LaneMask lanes, Instance instance, std::uint32_t kind);
  void check_views(LaneMask lanes, Instance instance, const Block& view);

  // In lane_leaps.cpp.
  void advance_with_leaps();
  void step_singles(LaneMask leaping);
  void leap(LaneMask leaping);

  // In lane_actions.cpp: `do`, after the firing.
  void act_all(LaneMask lanes);
  void act_alike(LaneMask lanes, std::size_t outcome);
  void run_action(LaneMask lanes, Culprit culprit, const LaneAction& action, const std::vector<Step>& steps,
                  std::uint32_t row);
  void store(const LaneStatement& statement, std::size_t lane);
  void act(std::size_t lane, const std::vector<Step>& steps, std::uint32_t row);

  // In lane_attention.cpp: what is rare. The time is that of the step's end, and the marking still that of its start.
  void attend(std::size_t lane);
  void diagnose(std::size_t lane);
  void shrink_weights(State state) const;
  void check_hazards(State state, bool lost_time);
  void enter_clocks(std::size_t lane);
  bool settle_contest(std::size_t lane);
  void fire_scheduled(std::size_t lane, Instance instance);
  Instance pending_outcome(std::size_t lane);
  void review(std::size_t lane, Instance next);
  void plan_review(std::size_t lane);
  void bring_review_forward(std::size_t lane);

  // In lone_steps.cpp: short cuts for a table of one lane. Each takes many steps, just as step_all() would, and returns
  // false if it has stopped before one that needs attention.
  bool forecast_steps();
  bool take_forecast(std::size_t count);
  bool recall_steps();
  template <bool clocked, bool busy>
  std::size_t recall(std::size_t most);

  const LanePlan& plan_;
  LaneClocks::Shared shared_clocks_;
  std::vector<Seat> own_;
  LaneQueues queues_;
  LaneLog log_;
  TieBreak ties_;
  bool window_is_new_ = false;  // in some lane, since plan.on_window last ran

  std::optional<ExactLeaps> leaps_;
  bool has_leaping_ = false;  // some lane may
  Turns turns_;

  LaneMask aside_ = 0;
  std::vector<double> aside_rows_;

  LoneDraws draws_;
  LoneChoice choice_;
  Forecast forecast_;
  MarkingCache markings_;
};

// Nothing if the net is too large for lanes to pay, or has something that they cannot do; `why_not` then says which.
std::unique_ptr<DriverPlan> plan_lane_driver(Net& net, std::string& why_not);

}  // namespace clockrace
