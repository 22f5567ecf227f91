#include <clockrace/runtime/jobs/outcome_writer.hpp>

#include <clockrace/systems/expression/derived.hpp>
#include <clockrace/systems/expression/evaluate.hpp>
#include <clockrace/systems/tallies/tally_sheet.hpp>

#include <utility>

namespace clockrace {

OutcomeWriter::OutcomeWriter(const Net& net, const ReadingPlan& plan) : net_(net), plan_(plan), reading_(plan) {
  for (const std::uint32_t id : plan.to_derive)
    for (std::uint32_t k = 0; net.derived[id].is_average && k < net.derived[id].count; ++k)
      averages_.push_back(net.derived[id].first + k);
}

void OutcomeWriter::write(Driver& driver, std::size_t lane, double time, ResultBlock& block, std::size_t path) {
  reading_.as_of(driver, lane, time, [&](State state) {
    refresh(net_, plan_.to_derive, state);
    for (std::size_t v = 0; v < net_.outcomes.size(); ++v) {
      const auto& [value, rows] = net_.outcomes[v];
      double* elements = &block.extras[net_.drawn_blocks.size() + v][path * rows];
      for (std::uint32_t k = 0; k < rows; ++k) elements[k] = evaluate(value, state, k);
    }
  });
}

// An outcome's value in a batch is what it would be if the whole run had had that batch's averages.
void OutcomeWriter::write_batch(State state, TallySheet* tallies, std::size_t batch, std::vector<double>& totals,
                                ResultBlock& block, std::size_t path) {
  const Batches& batches = net_.batches;
  const std::size_t row = path * batches.ends.size() + batch;
  std::size_t next = 0;
  const auto gain = [&](double total) {
    if (next == totals.size()) totals.push_back(0);
    return total - std::exchange(totals[next++], total);
  };
  const double length = batches.ends[batch] - (batch > 0 ? batches.ends[batch - 1] : net_.warmup);
  for (const std::uint32_t slot : averages_) state[slot] = gain(state[slot]) * (net_.until() - net_.warmup) / length;
  state[slot::time] = net_.until();
  refresh(net_, plan_.to_derive, state);
  for (std::size_t v = 0; v < net_.outcomes.size(); ++v) {
    const auto& [value, rows] = net_.outcomes[v];
    for (std::uint32_t k = 0; k < rows && batches.outcomes[v] != none; ++k)
      block.extras[batches.outcomes[v]][row * rows + k] = evaluate(value, state, k);
  }
  if (!tallies) return;
  const TallyCell* cell = tallies->so_far().data();
  for (std::size_t t = 0; t < net_.layout.tallies.size(); ++t) {
    const std::size_t elements = net_.layout.tallies[t].elements, sums = batches.first_tally + 2 * t;
    for (std::size_t k = 0; k < elements; ++k, ++cell) {
      block.extras[sums][row * elements + k] = gain(cell->sum);
      block.extras[sums + 1][row * elements + k] = gain(static_cast<double>(cell->count));
    }
  }
}

}  // namespace clockrace
