// Signals that arrive in the midst of long work, and ranks that are suspended.
#include <clockrace/components/interruption.hpp>
#include <clockrace/io/cluster/ranks.hpp>
#include <clockrace/runtime/study/user_model.hpp>

#include "model_runs.hpp"
#include "result_files.hpp"

using namespace model_runs;
using namespace std::chrono_literals;

namespace {

// One of two ranks, which hears nothing.
struct DeafRank : Messenger {
  int rank() const override { return 0; }
  int size() const override { return 2; }
  void send(int, Bytes) override {}
  std::optional<Message> receive() override { return std::nullopt; }
  std::chrono::duration<double> patience() const override { return 20ms; }
  void finish() override {}
};

}  // namespace

TEST_CASE("A suspension longer than the patience is not taken for another rank's silence") {
  DeafRank messenger;
  PathQueue queue({{0, 10}}, {10, 10}, 1, 1);
  Leader leader(&messenger);
  leader.start({});
  Follower follower(messenger, {10, 10}, 1, 1);
  std::this_thread::sleep_for(3 * messenger.patience());
  leader.serve(queue);
  follower.exchange(0);
  CHECK(queue.limit() == PathSource::no_limit);
  CHECK(follower.limit() == PathSource::no_limit);
}

TEST_CASE("A cancelled study ends a loop that polls") {
  std::atomic<bool> cancel = false;
  const UserModel endless({.replicates = 4, .times = {1}}, [&](Replicate&) {
    for (cancel = true;;) poll_interrupt();
  });
  const RunReport report = run_study(endless, {.threads = GENERATE(1U, 2U), .watch = {.cancel = &cancel}});
  CHECK(report.end == RunReport::End::cancelled);
}

TEST_CASE("A long run of immediates can be interrupted") {
  const auto model = compiled(described(R"(
      places = { A = 1e7, B = 0 }
      transitions.move = { reaction = "A -> B", immediate = true }
      run.until = 1)"),
                              GENERATE("auto", "rssa"));
  ResultBlock block;
  shape_block(block, model->layout(), 0, 1, false);
  const std::unique_ptr<Worker> worker = model->make_worker();
  const InterruptScope scope([] { return true; });
  CHECK_THROWS_AS(worker->run({}, block), Interrupted);
}

TEST_CASE("Reading and compiling end at whichever poll is told to, and never give half a model") {
  std::string toml = "run.until = 1\n[places]\n";
  for (int k = 0; k < 3; ++k) toml += "X" + std::to_string(k) + " = 1  #" + std::string(65000, '-') + "\n";
  std::size_t interruptions = 0;
  for (std::unique_ptr<CompiledModel> model; !model;) {
    std::size_t polls = 0;
    const InterruptScope scope([&] { return ++polls > interruptions; });
    try {
      model = compiled(described(toml));
      CHECK(model->layout().paths.size() == 3);
    } catch (const Interrupted&) {
      ++interruptions;
    }
  }
  CHECK(interruptions > 5);
}
