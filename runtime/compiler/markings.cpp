#include <clockrace/runtime/compiler/markings.hpp>

#include <clockrace/systems/firing/steps.hpp>
#include <clockrace/systems/messages/naming.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

namespace clockrace {
namespace {

struct Extremes {
  double least = infinity, most = 0;
};

// Of the positive initial amounts, in the model's own units.
Extremes imported_extremes(const Compilation& c, const ImportedAmounts& amounts, double scale) {
  Extremes extremes;
  for (const std::string& name : amounts.places) {
    const Block& block = c.net.blocks[c.symbols.at(name).block];
    for (std::uint32_t slot = block.first; slot < block.first + block.size; ++slot) {
      const double amount = c.net.initial[slot] / scale;
      if (amount > 0) extremes = {std::min(extremes.least, amount), std::max(extremes.most, amount)};
    }
  }
  return extremes;
}

std::string scale_advice(const Compilation& c, const ImportedAmounts& amounts) {
  constexpr double most_to_simulate = 1e9, wanted_in_least = 100, fewest_in_least = 1;
  const Term given = amounts.scale.empty() ? Term{1} : c.symbols.at(amounts.scale).value;
  const auto [least, most] = imported_extremes(c, amounts, given.known() ? given.constant : 1);
  const double molecules = amounts.molecules_per_unit;
  const bool physical = least * molecules >= 0.5 && most * molecules <= most_to_simulate;
  const double round = std::pow(
      10, std::min(std::ceil(std::log10(wanted_in_least / least)), std::floor(std::log10(largest_count / 100 / most))));
  const double scale = physical ? molecules : round;
  if (!physical && least * scale < fewest_in_least)
    return fmt::format(
        ". Use --method ode: the initial amounts range from {:.3g} to {:.3g}, too widely to be counted in tokens",
        least, most);
  std::string reason =
      physical ? "That makes a token one molecule, by the model's units"
               : fmt::format("The initial amounts are then {:.3g} to {:.3g} tokens", least * scale, most * scale);
  if (!physical && molecules > 0)
    reason += fmt::format(". By the model's units, {:.4g} would make a token one molecule", molecules);
  return fmt::format(
      ". Use --method ode, or run a TOML file that says how many tokens make one unit of amount:\n"
      "  import = \"{}\"\n  tokens_per_unit = {:.9g}\n{}",
      std::filesystem::path(amounts.file).filename().string(), scale, reason);
}

// Why an imported amount is no number of tokens, and what to do; "" for any other fault.
std::string imported_fault(const Compilation& c, const std::string& place, std::uint32_t block, std::uint32_t slot) {
  const std::optional<ImportedAmounts>& amounts = c.description.amounts;
  const double value = c.net.initial[slot];
  if (!amounts || std::ranges::find(amounts->places, place) == amounts->places.end() || !std::isfinite(value))
    return "";
  return fmt::format(
      "'{}' would hold {} tokens, but a count is a whole number from 0 to 2^53 - 1{}", slot_name(c.net, block, slot),
      value,
      value > 0 ? scale_advice(c, *amounts) : ". Only the method ode lets the amount of an SBML species be negative");
}

}  // namespace

void check_markings(Compilation& c) {
  for (const PlaceDescription& place : c.description.places) {
    if (!c.symbols.contains(place.name.text)) continue;
    const std::uint32_t id = c.symbols.at(place.name.text).block;
    const Block& block = c.net.blocks[id];
    for (std::uint32_t slot = block.first; slot < block.first + block.size; ++slot) {
      try {
        c.net.initial[slot] = valid_count(c.net, id, slot, c.net.initial[slot]);
      } catch (const PathFailure& fault) {
        const Source& source = place.initial.source.file.empty() ? place.name.source : place.initial.source;
        const std::string imported = imported_fault(c, place.name.text, id, slot);
        throw InputError(source, imported.empty() ? fault.what() : imported);
      }
    }
  }
}

}  // namespace clockrace
