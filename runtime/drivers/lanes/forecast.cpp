#include <clockrace/runtime/drivers/lanes/forecast.hpp>

#include <clockrace/runtime/drivers/lanes/lane_step.hpp>

namespace clockrace {

// A row that is not the same in all lanes is one that each run writes before it reads.
void Forecast::follow(const double* lone) {
  const auto spread = [&](Row row) {
    if (std::bit_cast<std::uint64_t>(table_.at(row, 0)) != std::bit_cast<std::uint64_t>(lone[row]))
      std::fill_n(table_.row(row), width(), lone[row]);
  };
  for (const Row row : plan_.lone.inputs) spread(row);
  for (const Row row : plan_.window.bounds) spread(row);
  for (const Row row : {plan_.next_at, plan_.watch.review_at}) spread(row);
}

std::size_t Forecast::run(double* lone, LoneDraws& draws, int rehearsals) {
  const LaneKernels& kernels = table_.kernels();
  double* rows = table_.rows();
  std::array<std::uint64_t, most_lanes> guesses;
  std::copy_n(found_.begin() + taken_, width(), guesses.begin());
  draws.prepare(2 * width(), lone + plan_.draw.stream);
  std::copy_n(draws.waits(), width(), table_.row(plan_.draw.wait));
  std::copy_n(draws.uniforms(), width(), table_.row(plan_.draw.uniform));
  if (plan_.window.width)
    for (const Row row : {plan_.window.width, plan_.window.start, plan_.window.end})
      std::fill_n(table_.row(row), width(), lone[row]);

  for (;;) {
    kernels.accumulate(plan_.lone.words, guesses.data(), lone, rows);
    weigh(plan_, table_);
    if (rehearsals-- == 0) break;
    kernels.guess(plan_.changes.selections, draws.uniforms(), true, rows, guesses.data());
  }
  kernels.chain_times(plan_.draw, plan_.instant, lone[slot::time], rows);
  const LaneMask trouble = aim(plan_, table_).trouble;
  table_.run(plan_.before_firing);
  kernels.winners(plan_.changes.selections, rows, found_.data());
  kernels.guess(plan_.changes.selections, draws.uniforms() + width(), false, rows, found_.data() + width());

  const std::size_t calm = std::min<std::size_t>(std::countr_zero(trouble), width());
  std::size_t count = 0;
  while (count < calm) {
    const std::uint64_t outcome = found_[count];
    if (outcome != guesses[count++] || outcome == 0 || plan_.moves.acts[outcome]) break;
  }
  draws.use(count);
  taken_ = std::max<std::size_t>(count, 1);
  return count;
}

void Forecast::adopt(std::size_t lane, double* lone) {
  const State state = table_.state(lane);
  for (const ChangeWord& word : plan_.lone.words)
    for (const ChangeWord::Field& field : word.fields) lone[field.row] = state[field.row];
  for (const Row row : plan_.accumulated_rows) lone[row] = state[row];
  for (const Row row : {slot::time, plan_.draw.previous_time}) lone[row] = state[row];
  if (plan_.window.width)
    for (const Row row : {plan_.window.width, plan_.window.start, plan_.window.end}) lone[row] = state[row];
}

}  // namespace clockrace
