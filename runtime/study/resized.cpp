#include <clockrace/runtime/study/resized.hpp>

#include <clockrace/systems/tallies/bins.hpp>

#include <algorithm>

namespace clockrace {
namespace {

// Makes a piece, whose paths have other numbers, the block's paths from `at` on.
void paste(ResultBlock& piece, std::size_t at, ResultBlock& block) {
  const auto paste_column = [&](auto& from, auto& to) {
    std::ranges::move(from, to.begin() + static_cast<std::ptrdiff_t>(at * from.size() / piece.count));
  };
  for (const auto group : {&ResultBlock::paths, &ResultBlock::extras, &ResultBlock::tallies})
    for (std::size_t v = 0; v < (piece.*group).size(); ++v) paste_column((piece.*group)[v], (block.*group)[v]);
  paste_column(piece.status, block.status);
  paste_column(piece.end_time, block.end_time);
  paste_column(piece.events, block.events);
  paste_column(piece.logs, block.logs);
  merge(block.histograms, piece.histograms);
  for (Failure& failure : piece.failures) {
    failure.path += block.first + at - piece.first;
    block.failures.push_back(std::move(failure));
  }
}

class ResizedWorker final : public Worker {
 public:
  ResizedWorker(const ResultLayout& layout, const Simulator& whole, const Simulator* earlier)
      : layout_(layout),
        whole_{&whole, whole.make_worker()},
        earlier_{earlier, earlier ? earlier->make_worker() : nullptr} {}

  bool fills_runs() const override { return layout_.scenarios == 1 && !earlier_.worker && whole_.worker->fills_runs(); }

  bool run(const BlockRequest& request, ResultBlock& block) override {
    const std::uint64_t kept = earlier_.worker ? earlier_.simulator->layout().replicates : 0;
    if (layout_.scenarios == 1 && block.first >= kept) return whole_.worker->run(request, block);
    BlockRequest own = request;
    own.probe = nullptr;  // it would hear the wrong numbers
    for (std::size_t at = 0; at < block.count && (request.keep_going || block.failures.empty()); at += piece_.count) {
      const std::uint64_t scenario = (block.first + at) / layout_.replicates,
                          replicate = (block.first + at) % layout_.replicates;
      const Supplier& supplier = replicate < kept ? earlier_ : whole_;
      const std::uint64_t count =
          std::min<std::uint64_t>(block.count - at, (replicate < kept ? kept : layout_.replicates) - replicate);
      shape_block(piece_, layout_, scenario * supplier.simulator->layout().replicates + replicate, count,
                  !block.logs.empty());
      if (!supplier.worker->run(own, piece_)) return false;
      paste(piece_, at, block);
    }
    return true;
  }

 private:
  struct Supplier {
    const Simulator* simulator;
    std::unique_ptr<Worker> worker;
  };

  const ResultLayout& layout_;
  Supplier whole_, earlier_;
  ResultBlock piece_;
};

}  // namespace

ResizedStudy::ResizedStudy(const Simulator& whole, std::uint64_t replicates, const Simulator* earlier)
    : whole_(whole), earlier_(earlier), layout_(whole.layout()) {
  layout_.replicates = replicates;
}

std::unique_ptr<Worker> ResizedStudy::make_worker() const {
  return std::make_unique<ResizedWorker>(layout_, whole_, earlier_);
}

}  // namespace clockrace
