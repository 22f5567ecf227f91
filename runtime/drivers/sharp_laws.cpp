#include <clockrace/runtime/drivers/sharp_laws.hpp>

#include <clockrace/systems/firing/start.hpp>
#include <clockrace/systems/firing/steps.hpp>
#include <clockrace/systems/laws/law_form.hpp>
#include <clockrace/systems/time/fine_time.hpp>

#include <set>

namespace clockrace {
namespace {

constexpr Uses unknown = uses::changing | uses::token;  // before the run

using Point = std::vector<double>;

bool is_sharp(const Law& law, Pace pace, double horizon) {
  constexpr double share = 0x1p-13, resolution = 0x1p-50;
  constexpr int steps = 32;
  if (!(pace.speed > 0 && pace.hazard_ratio > 0 && pace.speed * pace.hazard_ratio < infinity)) return false;
  const auto quantile = [&](double p) {
    return inverse_integrated_hazard(law, -std::log1p(-p) / pace.hazard_ratio) / pace.speed;
  };
  for (int step = 0; step <= steps; ++step) {
    const double p = (1 - 2 * share) * step / steps;
    const double end = quantile(p + share), width = end - quantile(p);
    const bool at_atom = has_atoms(law) && width == 0;
    if (at_atom ? is_too_brief_for_decimals(end, horizon) : width < resolution * horizon) return true;
  }
  return false;
}

// A family may have millions of rows, in millions of scenarios. Its law is sharpest where one of its numbers is least
// or greatest, so only those points are tried.
class Extremes {
 public:
  Extremes(const Net& net, const Family& family) : net_(net), family_(family) {
    if (family.timing == Timing::hazard) formulas_.push_back(&family.unchecked_rate);
    for (const Formula& value : family.law.values) formulas_.push_back(&value);
    for (const Formula* factor : {&family.speed, &family.hazard_ratio})
      formulas_.push_back(factor->empty() || (factor->uses() & uses::token) ? nullptr : factor);
    for (const Formula* formula : formulas_) uses_ |= formula ? formula->uses() : 0;
    least_.resize(formulas_.size());
    greatest_.resize(formulas_.size());
  }

  const Family& family() const { return family_; }
  Uses uses() const { return uses_; }
  std::uint32_t rows() const { return uses_ & uses::row ? family_.rows : std::min(family_.rows, 1U); }
  double cost() const { return static_cast<double>(rows()) * static_cast<double>(formulas_.size()); }

  // Numbers that are 0 or infinite are left out where others exist: they tend to switch a row off.
  void add(State state) {
    std::vector<double> occupied;
    if (uses_ & uses::marking) {
      occupied = with_tokens_everywhere(state);
      state = {occupied.data()};
    }
    Point point(formulas_.size());
    for (std::uint32_t row = 0; row < rows(); ++row) {
      for (std::size_t k = 0; k < point.size(); ++k) point[k] = formulas_[k] ? evaluate(*formulas_[k], state, row) : 1;
      for (std::size_t k = 0; k < point.size(); ++k) {
        if (!std::isnormal(point[k])) continue;
        if (least_[k].empty() || point[k] < least_[k][k]) least_[k] = point;
        if (greatest_[k].empty() || point[k] > greatest_[k][k]) greatest_[k] = point;
      }
    }
  }

  bool any_sharp(double horizon) const {
    std::set<Point> points(least_.begin(), least_.end());
    points.insert(greatest_.begin(), greatest_.end());
    points.erase(Point{});
    return std::any_of(points.begin(), points.end(), [&](const Point& point) { return is_sharp_at(point, horizon); });
  }

 private:
  // A pace that follows the marking is tried where its clocks run.
  std::vector<double> with_tokens_everywhere(State state) const {
    std::vector<double> slots(state.values, state.values + net_.initial.size());
    for (const Block& block : net_.blocks)
      for (std::uint32_t k = 0; block.kind == Block::Kind::place && k < block.size; ++k)
        slots[block.first + k] = std::max(slots[block.first + k], 1.0);
    refresh(net_, derived_needed(net_, {&family_.speed, &family_.hazard_ratio}), {slots.data()});
    return slots;
  }

  bool is_sharp_at(const Point& point, double horizon) const {
    const std::span<const double> values(point.data(), point.size() - 2);
    try {
      const Law law = family_.law.form ? family_.law.form->make(values) : laws::exponential(values[0]);
      return is_sharp(law, {point[values.size()], point.back()}, horizon);
    } catch (const InputError&) {
      return false;  // the replicate that needs this law will report it
    }
  }

  const Net& net_;
  const Family& family_;
  std::vector<const Formula*> formulas_;  // the law's numbers, the speed and the hazard ratio; null stands for 1
  Uses uses_ = 0;
  std::vector<Point> least_, greatest_;  // beside them
};

// Tries the starts of every scenario, and of many draws, as far as a fraction of a second allows.
void add_starts(const Net& net, std::vector<Extremes>& all) {
  constexpr double budget = 1e7, draws = 1024;
  auto cost = static_cast<double>(net.initial.size());
  Uses used = 0;
  for (const Extremes& extremes : all) {
    cost += extremes.cost();
    used |= extremes.uses();
  }
  const double scenarios = used & uses::swept ? static_cast<double>(net.layout.scenarios) : 1;
  const double wanted = used & uses::drawn ? std::max(scenarios, draws) : scenarios;
  const auto tries = static_cast<std::uint64_t>(std::min(wanted, std::max(2.0, budget / cost)));
  Starter starter(net);
  for (std::uint64_t k = 0; k < tries; ++k) {
    const double position = tries == 1 ? 0 : static_cast<double>(k) / static_cast<double>(tries - 1);
    try {
      starter.start(k, static_cast<std::uint64_t>(std::rint(position * (scenarios - 1))) * net.layout.replicates);
    } catch (const PathFailure&) {
      continue;  // the replicate that starts so will report it
    }
    for (Extremes& extremes : all) extremes.add({const_cast<double*>(starter.values().data())});
  }
}

}  // namespace

const Family* find_sharp_law(const Net& net, const std::function<bool(const Family&)>& wanted,
                             std::span<const ReplicateState> replicates) {
  std::vector<Extremes> all;
  for (const Family& family : net.families)
    if (wanted(family) && !((family.law.uses | family.rate.uses()) & unknown)) all.emplace_back(net, family);
  if (all.empty()) return nullptr;
  if (replicates.empty()) add_starts(net, all);
  for (const ReplicateState& replicate : replicates)
    for (Extremes& extremes : all) extremes.add({const_cast<double*>(replicate.slots.data())});
  for (const Extremes& extremes : all)
    if (extremes.any_sharp(net.until())) return &extremes.family();
  return nullptr;
}

}  // namespace clockrace
