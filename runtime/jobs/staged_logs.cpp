// The tokens in a stage are alike, so a move may have been any one's. Picking that at random numbers the tokens as
// their own clocks would have.
#include <clockrace/runtime/jobs/staged_logs.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/components/tokens.hpp>
#include <clockrace/systems/firing/start.hpp>
#include <clockrace/systems/random.hpp>

#include <fmt/format.h>

#include <utility>

namespace clockrace {
namespace {

class StageHider final : public Worker {
 public:
  StageHider(const StagedNet& staged, std::unique_ptr<Worker> worker)
      : staged_(staged), net_(staged.net), worker_(std::move(worker)), starter_(net_) {}

  bool fills_runs() const override { return worker_->fills_runs(); }

  bool run(const BlockRequest& request, ResultBlock& block) override {
    if (!worker_->run(request, block)) return false;
    for (std::size_t path = 0; path < block.logs.size(); ++path) {
      if (block.logs[path].time.empty()) continue;
      start(request.seed, block.first + path);
      block.logs[path] = without_stages(block.logs[path]);
    }
    return true;
  }

 private:
  struct Stage {
    std::vector<std::uint32_t> tokens;
    std::uint32_t arrived = 0;  // if it is a first stage
  };

  bool is_stage(const Arc& arc) const { return arc.place.block >= staged_.places[0].first_stage; }
  std::uint32_t first_slot() const { return net_.blocks[staged_.places[0].first_stage].first; }

  static void add_tokens(Stage& stage, double count) {
    if (stage.arrived + count > most_tokens_and_clocks)
      throw RunError(fmt::format("an event log cannot number over {} tokens of one place", most_tokens_and_clocks));
    for (; count > 0; --count) stage.tokens.push_back(stage.arrived++);
  }

  void start(std::uint64_t seed, std::uint64_t path) {
    starter_.start(seed, path);
    variates_.seed(derive_stream(address_of(net_, seed, path), Purpose::stages));
    stages_.assign(net_.initial.size() - first_slot(), {});
    for (std::size_t k = 0; k < stages_.size(); ++k) add_tokens(stages_[k], starter_.values()[first_slot() + k]);
  }

  std::uint32_t take_any(Stage& stage) {
    std::uint32_t& chosen =
        stage.tokens[static_cast<std::size_t>(variates_.uniform() * static_cast<double>(stage.tokens.size()))];
    const std::uint32_t token = std::exchange(chosen, stage.tokens.back());
    stage.tokens.pop_back();
    return token;
  }

  // Returns the first token that it takes from a stage, or -1.
  std::int64_t move_tokens(const Family& family, std::uint32_t row) {
    std::int64_t first = -1;
    for (const Arc& arc : family.arcs) {
      if (!is_stage(arc) || arc.change[row] >= 0) continue;
      const std::uint32_t token = take_any(stages_[arc.place[row] - first_slot()]);
      if (first < 0) first = token;
    }
    for (const Arc& arc : family.arcs) {
      if (!is_stage(arc) || arc.change[row] <= 0) continue;
      Stage& stage = stages_[arc.place[row] - first_slot()];
      if (family.is_hidden) {
        stage.tokens.push_back(static_cast<std::uint32_t>(first));
      } else {
        add_tokens(stage, arc.change[row]);
      }
    }
    return first;
  }

  EventLog without_stages(const EventLog& all) {
    EventLog log;
    for (std::size_t event = 0; event < all.time.size(); ++event) {
      poll_interrupt(event);
      const Family& family = net_.families[all.transition[event]];
      const std::int64_t token = move_tokens(family, all.instance_of(event));
      if (family.is_hidden) continue;
      log.add(all.time[event], staged_.origins[all.transition[event]], all.instance_of(event),
              all.token_of(event) < 0 ? token : all.token_of(event));
    }
    return log;
  }

  const StagedNet& staged_;
  const Net& net_;
  std::unique_ptr<Worker> worker_;
  Starter starter_;
  Variates variates_;
  std::vector<Stage> stages_;  // by slot, from the first stage's on
};

}  // namespace

std::unique_ptr<Worker> hide_stages(const StagedNet& staged, std::unique_ptr<Worker> worker) {
  return std::make_unique<StageHider>(staged, std::move(worker));
}

}  // namespace clockrace
