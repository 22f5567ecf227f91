// A study with fewer replicates than its simulator has, of which the first few may come from elsewhere.
#pragma once

#include <clockrace/runtime/study/simulator.hpp>

namespace clockrace {

class ResizedStudy final : public Simulator {
 public:
  // `earlier` is the same study with fewer replicates still, which it gives at less cost. Both must outlive this.
  ResizedStudy(const Simulator& whole, std::uint64_t replicates, const Simulator* earlier = nullptr);

  const ResultLayout& layout() const override { return layout_; }
  std::size_t lanes() const override { return whole_.lanes(); }
  std::unique_ptr<Worker> make_worker() const override;

 private:
  const Simulator& whole_;
  const Simulator* earlier_;
  ResultLayout layout_;
};

}  // namespace clockrace
