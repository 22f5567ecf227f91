#pragma once

#include <clockrace/systems/lanes/kernels.hpp>
#include <clockrace/systems/lanes/scalar_program.hpp>

#include <bit>
#include <unordered_map>

namespace clockrace {

// How many rows there are, and which of them hold constants.
struct RowLayout {
  Row count = 0;
  std::vector<std::pair<Row, double>> constants;
  Row longest_program = 0;
};

// The memory of up to 64 replicates side by side, and the kernels of its present width.
class LaneTable {
 public:
  explicit LaneTable(RowLayout layout) : layout_(std::move(layout)) {}

  // Makes room for `lanes`, or as many as the instruction set takes. All rows but the constants are then 0.
  void reset(std::size_t lanes);

  // Moves the lanes in `live` to the front of the narrowest table that holds them.
  void narrow(LaneMask live);

  const LaneKernels& kernels() const { return *kernels_; }
  std::size_t width() const { return width_; }
  double* rows() { return rows_; }
  double* row(Row row) { return rows_ + row * width_; }
  double& at(Row row, std::size_t lane) { return rows_[row * width_ + lane]; }
  State state(std::size_t lane) { return {rows_ + lane, width_}; }

  // A long program must outlive the table.
  void run(const LaneProgram& program) {
    if (program.empty()) return;
    if (width_ == 1 && program.size() >= least_long_program) return run_long(program);
    kernels_->run(program, rows_);
  }

 private:
  static constexpr std::size_t least_long_program = 48;

  // A lone lane shares the decoding of a long program among its like instructions instead.
  struct LongProgram {
    std::size_t runs = 0;
    ScalarProgram by_levels;
  };
  void run_long(const LaneProgram& program);

  struct alignas(64) Line {
    double values[8];
  };

  RowLayout layout_;
  const LaneKernels* kernels_ = nullptr;
  std::size_t width_ = 0;
  std::vector<Line> memory_, spare_;
  double* rows_ = nullptr;
  std::unordered_map<const LaneProgram*, LongProgram> long_programs_;
};

template <class Visit>
void for_each_lane(LaneMask lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(static_cast<std::size_t>(std::countr_zero(lanes)));
}

inline LaneMask lane_bit(std::size_t lane) { return LaneMask{1} << lane; }

inline LaneMask first_lanes(std::size_t count) {
  return count >= most_lanes ? ~LaneMask{0} : (LaneMask{1} << count) - 1;
}

}  // namespace clockrace
