// A finished result as a simulator, whose workers read their paths from it. A larger run of the same study starts so.
#pragma once

#include <clockrace/runtime/study/simulator.hpp>

#include <filesystem>

namespace clockrace {

class StoredStudy final : public Simulator {
 public:
  // The file has all the layout's variables for so many replicates, of which none failed, and no event log.
  StoredStudy(std::filesystem::path file, ResultLayout layout, std::uint64_t replicates);

  const ResultLayout& layout() const override { return layout_; }
  std::size_t lanes() const override { return 1; }
  std::unique_ptr<Worker> make_worker() const override;

 private:
  std::filesystem::path file_;
  ResultLayout layout_;
};

}  // namespace clockrace
