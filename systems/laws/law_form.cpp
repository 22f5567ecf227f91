#include <clockrace/systems/laws/law_form.hpp>

#include <clockrace/systems/laws/catalogue.hpp>
#include <clockrace/systems/laws/form_plan.hpp>
#include <clockrace/systems/laws/tangent.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cassert>

namespace clockrace {
namespace {

using namespace kinds;
using Plan = LawForm::Plan;

template <class F>
concept CanTie = F::can_tie;
template <class F>
concept CarriesPhase = F::carries_phase;

template <class F>
void add_form(std::vector<Form>& all) {
  if constexpr (requires { F::signatures; }) {
    Form form{F::name, F::signatures, CanTie<F>, CarriesPhase<F>};
    if constexpr (Plain<F>) {
      form.make_plain = make_plain<F>;
      form.parameters = [](std::size_t signature, const Dual* given) {
        return to_parameters<OverDuals<F>, Dual>(from_signature<OverDuals<F>>(signature, given));
      };
    } else {
      form.make_table = [](std::size_t signature, std::span<const Given> given, LawUse use) {
        return with_table<F>(F::make(signature, given, use));
      };
    }
    all.push_back(form);
  }
}

template <class... F>
std::vector<Form> forms_of(List<F...>) {
  std::vector<Form> all;
  (add_form<F>(all), ...);
  return all;
}

Law make_law(const Plan& plan, const double* values);

Law make_with_table(const Plan& plan, const double* values) {
  std::vector<Given> given;
  for (const Plan::Slot& slot : plan.slots) {
    const double* next = values + slot.first;
    if (slot.parameter.range == Range::flag) check_range(plan.form->name, slot.parameter, *next);
    Given& argument = given.emplace_back(Given{{next, next + slot.count}, slot.columns});
    for (const Plan& part : slot.laws) {
      argument.laws.push_back(make_law(part, next));
      next += part.size;
    }
  }
  return plan.form->make_table(plan.signature, given, plan.use);
}

Law make_kind(const Plan& plan, const double* values) {
  if (plan.form->make_table) return make_with_table(plan, values);
  std::array<double, 3> given{};
  std::size_t i = 0;
  for (const Plan::Slot& slot : plan.slots) given[i++] = values[slot.first];
  return plan.form->make_plain(plan.signature, given, plan.use);
}

Law make_law(const Plan& plan, const double* values) {
  Law law = make_kind(plan, values);
  if (plan.lower || plan.upper)
    law = laws::truncated(std::move(law), plan.lower ? values[*plan.lower] : -infinity,
                          plan.upper ? values[*plan.upper] : infinity);
  if (plan.shift) law = shifted(std::move(law), values[*plan.shift], plan.use);
  return law;
}

// A matrix's entry far below the greatest in its row is lost in their sum, so it moves as if it were a little larger.
// The row goes across D0, D1, ..., and a vector holds probabilities.
std::vector<double> scales_of(const Plan& plan, const double* values) {
  constexpr double least_share = 1e-4;
  std::vector<double> rows, scales(plan.size, least_share);
  const auto for_each_entry = [&](auto visit) {
    for (const Plan::Slot& slot : plan.slots)
      for (std::size_t i = 0; slot.parameter.range == Range::matrix && i < slot.count; ++i)
        visit(slot.first + i, i / slot.columns);
  };
  for_each_entry([&](std::size_t at, std::size_t row) {
    rows.resize(std::max(rows.size(), row + 1));
    rows[row] = std::max(rows[row], std::abs(values[at]));
  });
  for_each_entry([&](std::size_t at, std::size_t row) { scales[at] = least_share * rows[row]; });
  for (std::size_t i = 0; i < scales.size(); ++i) scales[i] = std::max(scales[i], std::abs(values[i]));
  return scales;
}

// If one side is out of range, as for an entry of 0, the law itself stands in for it.
void place_neighbours(const Plan& plan, const double* values, const double* direction, double reach,
                      LawTangent& tangent) {
  tangent.below = tangent.above = tangent.law;
  tangent.step = 0;
  for (const double side : {-reach, reach}) {
    std::vector<double> moved(values, values + plan.size);
    for (std::size_t i = 0; i < moved.size(); ++i) moved[i] += side * direction[i];
    try {
      (side < 0 ? tangent.below : tangent.above) = make_law(plan, moved.data());
      tangent.step += reach;
    } catch (const InputError&) {
      if (side > 0 && tangent.step == 0) throw;
    }
  }
}

// Neighbours that change no value by more than a few parts in a million, which leaves an error near 1e-10. They come
// closer where that is still a large change in the law, as when its rate of exit is a small difference of entries.
void add_neighbours(const Plan& plan, const double* values, const double* direction, LawTangent& tangent) {
  constexpr double closer = 1.0 / 32, closest = 1e-8;
  const std::vector<double> scales = scales_of(plan, values);
  double reach = infinity;
  for (std::size_t i = 0; i < plan.size; ++i)
    if (direction[i] != 0) reach = std::min(reach, 4e-6 * scales[i] / std::abs(direction[i]));
  if (reach == infinity) {
    tangent.below = tangent.above = tangent.law;
    tangent.step = 1;  // only the age can move
    return;
  }
  for (double share = 1; share > closest; share *= closer) {
    place_neighbours(plan, values, direction, share * reach, tangent);
    if (!(separation(tangent.below, tangent.above) > most_separation)) return;
  }
}

std::vector<Dual> duals_of(const Plan::Slot& slot, const double* values, const double* direction) {
  std::vector<Dual> duals;
  for (std::size_t i = slot.first; i < slot.first + slot.count; ++i) duals.emplace_back(values[i], direction[i]);
  return duals;
}

void add_parameter_slopes(const Plan& plan, const double* values, const double* direction, LawTangent& tangent) {
  std::array<Dual, 3> given{};
  std::size_t i = 0;
  for (const Plan::Slot& slot : plan.slots) given[i++] = {values[slot.first], direction[slot.first]};
  const std::array<Dual, 3> parameters = plan.form->parameters(plan.signature, given.data());
  for (i = 0; i < parameters.size(); ++i) tangent.parameters[i] = parameters[i].slope;
  if (is<Exponential<double>>(tangent.law)) require_firings(plan.form->name, parameters[0]);
}

LawTangent tangent_of(const Plan& plan, const double* values, const double* direction) {
  LawTangent tangent{make_law(plan, values)};
  const auto argument = [&](std::size_t slot) { return duals_of(plan.slots[slot], values, direction); };
  if (!plan.form->make_table) {
    add_parameter_slopes(plan, values, direction, tangent);
  } else if (is<Piecewise>(tangent.law)) {
    tangent.table = piecewise_slopes(argument(0), argument(1));
  } else if (is<Mixture>(tangent.law)) {
    std::vector<LawTangent> parts;
    std::size_t first = plan.slots[1].first;
    for (const Plan& part : plan.slots[1].laws) {
      parts.push_back(tangent_of(part, values + first, direction + first));
      first += part.size;
    }
    tangent.table = mixture_slopes(tangent.law, argument(0), std::move(parts));
  } else {
    add_neighbours(plan, values, direction, tangent);
  }
  if (plan.lower && values[*plan.lower] == tangent.law.lower) tangent.lower = direction[*plan.lower];
  if (plan.upper) tangent.upper = direction[*plan.upper];
  if (plan.shift) tangent.shift = direction[*plan.shift];
  return tangent;
}

// Uses up the first of the values.
std::string text_of(const LawCall& call, std::span<const std::string>& values) {
  const auto list = [](const auto& items) { return fmt::format("[{}]", fmt::join(items, ", ")); };
  std::vector<std::string> arguments;
  for (const LawCall::Argument& argument : call.arguments) {
    std::vector<std::string> parts;
    for (const LawCall& law : argument.laws) parts.push_back(text_of(law, values));
    for (std::size_t row = 0; argument.laws.empty() && row < std::max<std::size_t>(argument.rows, 1); ++row) {
      parts.push_back(argument.columns > 0 ? list(values.first(argument.columns)) : values.front());
      values = values.subspan(std::max<std::size_t>(argument.columns, 1));
    }
    const std::string value = argument.rows > 0 || !argument.laws.empty() ? list(parts) : parts.front();
    arguments.push_back(argument.name.empty() ? value : argument.name + "=" + value);
  }
  return fmt::format("{}({})", call.name, fmt::join(arguments, ", "));
}

bool moves_support_in(const Plan& plan, std::size_t value) {
  for (const Plan::Slot& slot : plan.slots) {
    if (value < slot.first || value >= slot.first + slot.count) continue;
    value -= slot.first;
    for (const Plan& part : slot.laws) {
      if (value < part.size) return moves_support_in(part, value);
      value -= part.size;
    }
    return slot.parameter.moves_support || slot.parameter.range == Range::flag;
  }
  return true;  // lower, upper or shift
}

}  // namespace

std::span<const Form> kinds::forms() {
  static const std::vector<Form> all = forms_of(Catalogue());
  return all;
}

LawForm::LawForm(const LawCall& call, LawUse use) : plan_(std::make_shared<Plan>(call, use)) {}

Law LawForm::make(std::span<const double> values) const {
  assert(values.size() >= size());
  return make_law(*plan_, values.data());
}

LawTangent LawForm::tangent(std::span<const double> values, std::span<const double> direction) const {
  return tangent_of(*plan_, values.data(), direction.data());
}

std::string_view LawForm::name() const { return plan_->form->name; }

std::string LawForm::text(std::span<const std::string> values) const { return text_of(plan_->call, values); }

std::optional<std::size_t> LawForm::position(std::string_view argument) const {
  for (const Plan::Slot& slot : plan_->slots)
    if (slot.parameter.name == argument && slot.count > 0) return slot.first;
  return std::nullopt;
}

std::size_t LawForm::size() const { return plan_->size; }
bool LawForm::can_tie() const { return plan_->can_tie; }
bool LawForm::carries_phase() const { return plan_->form->carries_phase; }
bool LawForm::has_tables() const { return plan_->form->make_table != nullptr; }
bool LawForm::moves_support(std::size_t value) const { return moves_support_in(*plan_, value); }

}  // namespace clockrace
