#include <clockrace/systems/lanes/lane_table.hpp>

#include <clockrace/systems/lanes/by_levels.hpp>

#include <algorithm>

namespace clockrace {

void LaneTable::reset(std::size_t lanes) {
  kernels_ = &lane_kernels(lanes);
  width_ = kernels_->width;
  memory_.assign((layout_.count * width_ + (width_ == 1 ? layout_.longest_program : 0)) / 8 + 1, {});
  rows_ = reinterpret_cast<double*>(memory_.data());
  for (const auto& [constant, value] : layout_.constants) std::fill_n(row(constant), width_, value);
}

void LaneTable::run_long(const LaneProgram& program) {
  constexpr std::size_t runs_to_repay = 200;
  LongProgram& own = long_programs_[&program];
  if (++own.runs < runs_to_repay || program.size() > layout_.longest_program) return kernels_->run(program, rows_);
  if (own.runs == runs_to_repay) own.by_levels = ScalarProgram(by_levels(program, layout_.count), true);
  own.by_levels.run(rows_);
}

void LaneTable::narrow(LaneMask live) {
  const double* old_rows = rows_;
  const std::size_t old_width = width_;
  std::swap(memory_, spare_);
  reset(std::popcount(live));
  std::size_t to = 0;
  for_each_lane(live, [&](std::size_t from) {
    for (Row r = 0; r < layout_.count; ++r) at(r, to) = old_rows[r * old_width + from];
    ++to;
  });
}

}  // namespace clockrace
