#include <clockrace/runtime/drivers/sparse/replicate.hpp>

namespace clockrace {

// The marking is still that before the firing.
void SparseReplicate::book_firing(Pending pending) {
  drifts_.accrue_timed(world_);
  if (pending.kind == Entrant::anonymous && delays_.books())
    world_.plan->delays.is_contact(pending.id) ? delays_.contacts().note_firing(world_, pending.id)
                                               : delays_.book_anonymous(world_, pending.id, pending.token_number);
  if (pending.kind == Entrant::anonymous) Drifts::add_jump(world_, world_.plan->delays.delays[pending.id].instance);
  if (pending.kind == Entrant::channel) drifts_.add_channel_jump(world_, pending.id);
}

// A branch has the chance w / sum(w). The jump is from w; this adds the part from sum(w), whose drifts are -sum(w - w')
// for a proposal w', and -sum(dw) for a score.
void SparseReplicate::add_branch(std::uint32_t gate, const std::vector<std::uint32_t>& rivals) {
  const Net& net = *world_.net;
  Drifts::add_jump(world_, world_.plan->gates[gate]);
  const auto total_at = [&](double scale) {
    double sum = 0;
    for (const std::uint32_t rival : rivals) {
      const Instance x = world_.plan->gates[rival];
      sum += scale * evaluate_or(1, net.families[x.family].weight, state(), x.row);
    }
    return sum;
  };
  double total = total_at(1);
  const double scale = total < infinity ? 1 : safe_weight_scale;
  if (scale != 1) total = total_at(scale);
  for (std::uint32_t functional = 0; functional < net.functionals; ++functional) {
    double drift = 0;
    for (const std::uint32_t rival : rivals) {
      const Instance x = world_.plan->gates[rival];
      for (const HazardTerm& term : net.families[x.family].terms)
        drift += term.functional == functional ? scale * evaluate(term.drift, state(), x.row) : 0;
    }
    const bool weight = functional == 0 && net.weighted;
    world_.values[net.first_functional + functional] += net.follows_log ? std::log(scale) - std::log(total)
                                                        : weight        ? -std::log((total - drift) / total)
                                                                        : drift / total;
    if (weight) total -= drift;
  }
}

void SparseReplicate::close_functionals(double time) {
  world_.now() = time;
  drifts_.accrue_all(world_);
  if (!delays_.books()) return;
  const ClockLikelihood::Ending ending = stopped_ ? ClockLikelihood::cancelled : ClockLikelihood::outlasted;
  delays_.book_survivors(world_, ending);
  delays_.contacts().accrue_all(world_, ending);
}

}  // namespace clockrace
