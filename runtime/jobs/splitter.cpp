#include <clockrace/runtime/jobs/splitter.hpp>

#include <clockrace/runtime/jobs/block_job.hpp>
#include <clockrace/runtime/jobs/importance.hpp>
#include <clockrace/systems/random.hpp>

namespace clockrace {
namespace {

class Splitter final : public BlockJob {
 public:
  Splitter(const Net& net, const DriverPlan& driver, std::span<const Ladder> ladders)
      : BlockJob(net, driver), importance_(net, driver), ladders_(ladders), restarts_(net.splitting.has_target) {}

  bool run(const BlockRequest& request, ResultBlock& block) override {
    for (Tree& tree : trees_) tree.depth = 0;
    return BlockJob::run(request, block);
  }

 private:
  // A replicate that has reached a level.
  struct Fork {
    ReplicateState replicate;
    std::size_t next_level = 0;
    std::uint32_t copies_left = 0;
  };

  struct Tree {
    StreamAddress address;
    const Ladder* ladder = nullptr;
    std::vector<Fork> forks;  // the first `depth` of them have copies left
    std::size_t depth = 0;
    std::size_t level = 0;        // that the running copy is bound for
    std::size_t first_level = 0;  // that it was bound for when it was made
    std::uint64_t copies_made = 0;
    double events = 0;  // with those of the running copy, all the tree's
    Status root_status = Status::reached_until;
    double root_end = 0;
  };

  Tree& tree_in(std::size_t lane) { return trees_[driver_->seat(lane)]; }
  std::span<double> hits(std::size_t lane) {
    const std::size_t levels = net_.splitting.ladder.levels.size();
    return {&block_->extras[net_.first_estimate][path_in(lane) * levels], levels};
  }
  double events(std::size_t lane) override { return tree_in(lane).events + driver_->events(lane); }

  bool fill(std::size_t lane) override {
    Tree& tree = tree_in(lane);
    if (tree.depth == 0) return start_root(lane);
    Fork& fork = tree.forks[tree.depth - 1];
    if (--fork.copies_left == 0) --tree.depth;
    tree.level = tree.first_level = fork.next_level;
    if (!fork.replicate.is_initial) tree.events -= fork.replicate.events;
    StreamAddress address = tree.address;
    address.seed = derive_stream(tree.address, Purpose::copy, tree.copies_made++)[0];
    driver_->resume(lane, fork.replicate, address, net_.until());
    return true;
  }

  bool start_root(std::size_t lane) {
    if (!next_path(lane)) return false;
    const PathStart start = path_start(lane, net_.until());
    Tree& tree = tree_in(lane);
    tree.address = start.address;
    tree.ladder = &ladders_[ladders_.size() > 1 ? (block_->first + path_in(lane)) / net_.layout.replicates : 0];
    tree.level = tree.first_level = tree.copies_made = 0;
    tree.events = 0;
    std::ranges::fill(hits(lane), 0);
    if (!start.same_slots) slots_ = start.slots;
    confine(tree, {slots_.data()});
    const bool is_as_before = start.same_slots && !has_moved_level_;
    has_moved_level_ = false;
    driver_->start(lane, {slots_, start.address, start.target, start.log, is_as_before});
    return true;
  }

  void confine(const Tree& tree, State state) const {
    const std::vector<double>& levels = tree.ladder->levels;
    importance_.confine(state, restarts_ && tree.level > 0 ? levels[tree.level - 1] : -infinity, levels[tree.level]);
  }

  void reach(LaneMask lanes) override {
    for_each_lane(lanes, [&](std::size_t lane) {
      driver_->guarded(lane, [&] { end_copy(lane, Status::reached_until, net_.until()); });
    });
  }

  // The replicate itself goes on as one of the copies.
  void stop(std::size_t lane, double time) override {
    Tree& tree = tree_in(lane);
    const State state = driver_->state(lane);
    const std::vector<double>& levels = tree.ladder->levels;
    const double importance = importance_.of(state);
    has_moved_level_ = true;
    while (restarts_ && tree.level > 0 && importance < levels[tree.level - 1]) {
      if (tree.level == tree.first_level) return end_copy(lane, Status::stopped, time);
      --tree.level;
      confine(tree, state);
    }
    while (importance >= levels[tree.level]) {
      if (tree.level + 1 == levels.size()) {
        ++hits(lane).back();
        return end_copy(lane, Status::stopped, time);
      }
      if (!restarts_) ++hits(lane)[tree.level];
      const std::uint32_t copies = tree.ladder->copies[tree.level];
      ++tree.level;
      confine(tree, state);
      if (copies == 1) continue;
      if (tree.depth == tree.forks.size()) tree.forks.emplace_back();
      Fork& fork = tree.forks[tree.depth++];
      fork.next_level = tree.level;
      fork.copies_left = copies - 1;
      driver_->save(lane, time, fork.replicate);
    }
    if (importance_.has_ended(state)) end_copy(lane, Status::stopped, time);
  }

  void end_copy(std::size_t lane, Status status, double time) {
    Tree& tree = tree_in(lane);
    driver_->close(lane, time, status);
    tree.events = events(lane);
    driver_->release(lane);
    if (tree.copies_made == 0) {
      tree.root_status = status;
      tree.root_end = time;
    }
    if (tree.depth > 0) return;
    double reached = hits(lane).back();
    for (const std::uint32_t copies : tree.ladder->copies) reached /= copies;
    block_->extras.back()[path_in(lane)] = reached;
    end_path(path_in(lane), tree.root_status, tree.root_end, tree.events);
  }

  void fail(std::size_t lane, const PathFailure& failure) override {
    tree_in(lane).depth = 0;
    fail_path(path_in(lane), failure, driver_->state(lane)[slot::time], events(lane));
  }

  Importance importance_;
  std::span<const Ladder> ladders_;
  bool restarts_;
  std::vector<double> slots_;           // of the last root
  std::array<Tree, most_lanes> trees_;  // by seat
  bool has_moved_level_ = false;        // since the last root started
};

}  // namespace

std::unique_ptr<Worker> make_splitter(const Net& net, const DriverPlan& driver, std::span<const Ladder> ladders) {
  return std::make_unique<Splitter>(net, driver, ladders);
}

}  // namespace clockrace
