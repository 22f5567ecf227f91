#include <clockrace/runtime/jobs/splitter.hpp>

#include <clockrace/runtime/jobs/block_job.hpp>
#include <clockrace/systems/expression/derived.hpp>
#include <clockrace/systems/expression/evaluate.hpp>
#include <clockrace/systems/random.hpp>

namespace clockrace {
namespace {

class Splitter final : public BlockJob {
 public:
  Splitter(const Net& net, const DriverPlan& driver)
      : BlockJob(net, driver), splitting_(net.splitting), needs_(derived_needed(net, {&net.stop})) {
    std::erase_if(needs_, [&](std::uint32_t id) {
      return driver.tracks(id) || !(net.blocks[net.derived[id].block].uses & uses::changing);
    });
  }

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
    std::vector<Fork> forks;  // the first `depth` of them have copies left
    std::size_t depth = 0;
    std::size_t level = 0;  // that the running copy is bound for
    std::uint64_t copies_made = 0;
    double events = 0;  // with those of the running copy, all the tree's
    Status root_status = Status::reached_until;
    double root_end = 0;
  };

  Tree& tree_in(std::size_t lane) { return trees_[driver_->seat(lane)]; }
  std::span<double> hits(std::size_t lane) {
    const std::size_t levels = splitting_.levels.size();
    return {&block_->extras[net_.drawn_blocks.size()][path_in(lane) * levels], levels};
  }
  double events(std::size_t lane) override { return tree_in(lane).events + driver_->events(lane); }

  bool fill(std::size_t lane) override {
    Tree& tree = tree_in(lane);
    if (tree.depth == 0) return start_root(lane);
    Fork& fork = tree.forks[tree.depth - 1];
    if (--fork.copies_left == 0) --tree.depth;
    tree.level = fork.next_level;
    if (!fork.replicate.is_initial) tree.events -= fork.replicate.events;
    StreamAddress address = tree.address;
    address.seed = derive_stream(tree.address, Purpose::copy, tree.copies_made++)[0];
    driver_->resume(lane, fork.replicate, address, net_.until());
    return true;
  }

  bool start_root(std::size_t lane) {
    if (!next_path(lane)) return false;
    PathStart start = path_start(lane, net_.until());
    Tree& tree = tree_in(lane);
    if (has_moved_level_) start.same_slots = false;
    has_moved_level_ = false;
    tree.address = start.address;
    tree.level = tree.copies_made = 0;
    tree.events = 0;
    std::ranges::fill(hits(lane), 0);
    driver_->start(lane, start);
    return true;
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
    refresh(net_, needs_, state);
    const double importance = evaluate(splitting_.importance, state);
    while (importance >= splitting_.levels[tree.level]) {
      ++hits(lane)[tree.level];
      if (tree.level + 1 == splitting_.levels.size()) return end_copy(lane, Status::stopped, time);
      const std::uint32_t copies = splitting_.copies[tree.level];
      ++tree.level;
      state[splitting_.level_slot] = splitting_.levels[tree.level];
      has_moved_level_ = true;
      if (copies == 1) continue;
      if (tree.depth == tree.forks.size()) tree.forks.emplace_back();
      Fork& fork = tree.forks[tree.depth++];
      fork.next_level = tree.level;
      fork.copies_left = copies - 1;
      driver_->save(lane, time, fork.replicate);
    }
    if (evaluate_or(0, splitting_.stop, state) != 0) end_copy(lane, Status::stopped, time);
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
    for (const std::uint32_t copies : splitting_.copies) reached /= copies;
    block_->extras.back()[path_in(lane)] = reached;
    end_path(path_in(lane), tree.root_status, tree.root_end, tree.events);
  }

  void fail(std::size_t lane, const PathFailure& failure) override {
    tree_in(lane).depth = 0;
    fail_path(path_in(lane), failure, driver_->state(lane)[slot::time], events(lane));
  }

  const Splitting& splitting_;
  std::vector<std::uint32_t> needs_;    // the derived values that `stop` reads, and that the driver leaves stale
  std::array<Tree, most_lanes> trees_;  // by seat
  bool has_moved_level_ = false;        // since the last root started
};

}  // namespace

std::unique_ptr<Worker> make_splitter(const Net& net, const DriverPlan& driver) {
  return std::make_unique<Splitter>(net, driver);
}

}  // namespace clockrace
