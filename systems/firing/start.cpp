#include <clockrace/systems/firing/start.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/systems/expression/observables.hpp>
#include <clockrace/systems/firing/steps.hpp>
#include <clockrace/systems/random.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace clockrace {
namespace {

bool draws(const Setup& setup) { return setup.steps.size() > 1; }

// FNV-1a. A setup's stream is keyed by its name, so that the order of the file does not matter.
std::uint64_t key_of(const std::string& name) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const unsigned char c : name) hash = (hash ^ c) * 0x100000001B3;
  return hash;
}

// A setup reads nothing that it writes, so what it reads is computed once for all its rows.
struct SetupEffects {
  State state;

  void prepare(const Step&) const {}
  void assign(std::uint32_t, std::uint32_t slot, double value) const { state[slot] = value; }
};

}  // namespace

void record_functionals(const Net& net, State state, ResultBlock& block, std::size_t path) {
  // A rate such as 1 + sin(t) only touches 0, but it rounds to 0 for a moment.
  constexpr double negligible_share = 1e-6;
  for (std::uint32_t k = 0; k < net.functionals; ++k) {
    const std::size_t extra = net.drawn_blocks.size() + k;
    const double total = state[net.first_functional + k];
    if (extra == net.layout.extras.size()) {
      if (total <= negligible_share * net.until()) continue;
      throw PathFailure(
          Status::bad_value,
          "the score or proposal moves a rate in t while that is 0 in the sampled model, which would bias it");
    }
    if (std::isnan(block.extras[extra][path] = total))
      throw PathFailure(
          Status::bad_value,
          net.layout.extras[extra].name +
              " is not a number, as when a parameter moves a rate that is 0 in the sampled model, which would bias it");
  }
}

std::vector<double> first_state(const Net& net) {
  Starter starter(net);
  starter.start(0, 0);
  std::vector<double> values = starter.values();
  std::vector<std::uint32_t> all(net.derived.size());
  std::iota(all.begin(), all.end(), 0);
  refresh(net, all, {values.data()});
  return values;
}

Starter::Starter(const Net& net)
    : net_(net),
      values_(net.initial),
      derived_parameters_(derived_parameters(net, uses::parameters)),
      random_(std::any_of(net.setups.begin(), net.setups.end(), draws)) {
  if (std::ranges::count(net.derived, Derived::Kind::change, &Derived::kind) > 0) observed_ = derived_recorded(net);
}

bool Starter::start(std::uint64_t seed, std::uint64_t path) {
  const std::uint64_t scenario = path / net_.layout.replicates;
  if (!random_ && scenario_ == scenario) return false;
  scenario_.reset();
  const State state{values_.data()};
  for (std::size_t k = 0; k < net_.swept_slots.size(); ++k)
    state[net_.swept_slots[k]] = net_.layout.swept[k].values[scenario];
  SetupEffects effects{state};
  for (const Setup& setup : net_.setups) {
    if (draws(setup)) variates_.seed(derive_stream(address_of(net_, seed, path), Purpose::start, key_of(setup.name)));
    for (const Step& step : setup.steps) refresh(net_, step.needs, state);
    try {
      for (std::uint32_t row = 0; row < setup.rows; ++row) {
        poll_interrupt(row);
        run_steps(net_, setup.steps, row, state, variates_, effects);
      }
    } catch (const PathFailure& failure) {
      throw PathFailure(failure.status,
                        InputError(setup.source, "setting up '" + setup.name + "': " + failure.what()).what());
    }
  }
  refresh(net_, derived_parameters_, state);
  for (const Lag& lag : net_.lags) {
    const Block& block = net_.blocks[lag.block];
    refresh(net_, derived_needed(net_, {&lag.body}), state);
    for (std::uint32_t k = 0; k < block.size; ++k) state[block.first + k] = evaluate(lag.body, state, k);
  }
  set_change_origins(net_, observed_, state);
  scenario_ = scenario;
  return true;
}

void Starter::record_draws(ResultBlock& block, std::size_t path) const {
  for (std::size_t v = 0; v < net_.drawn_blocks.size(); ++v) {
    const Block& drawn = net_.blocks[net_.drawn_blocks[v]];
    std::copy_n(values_.data() + drawn.first, drawn.size, block.extras[v].data() + path * drawn.size);
  }
}

}  // namespace clockrace
