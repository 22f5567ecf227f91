#include <clockrace/runtime/compiler/markings.hpp>

#include <clockrace/systems/firing/steps.hpp>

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
  constexpr double most_to_simulate = 1e9, wanted_in_least = 100;
  const Term given = amounts.scale.empty() ? Term{1} : c.symbols.at(amounts.scale).value;
  const auto [least, most] = imported_extremes(c, amounts, given.known() ? given.constant : 1);
  const double molecules = amounts.molecules_per_unit;
  const bool physical = least * molecules >= 0.5 && most * molecules <= most_to_simulate;
  const double round = std::pow(
      10, std::min(std::ceil(std::log10(wanted_in_least / least)), std::floor(std::log10(largest_count / 100 / most))));
  const double scale = physical ? molecules : round;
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

std::string advice(const Compilation& c, const std::string& place, double value) {
  const std::optional<ImportedAmounts>& amounts = c.description.amounts;
  if (!amounts || std::ranges::find(amounts->places, place) == amounts->places.end() || !std::isfinite(value))
    return "";
  return value > 0 ? scale_advice(c, *amounts) : ". Only the method ode lets the amount of an SBML species be negative";
}

}  // namespace

void check_markings(Compilation& c) {
  for (const PlaceDescription& place : c.description.places) {
    const std::uint32_t id = c.symbols.at(place.name.text).block;
    const Block& block = c.net.blocks[id];
    for (std::uint32_t slot = block.first; slot < block.first + block.size; ++slot) {
      try {
        c.net.initial[slot] = valid_count(c.net, id, slot, c.net.initial[slot]);
      } catch (const PathFailure& fault) {
        const Source& source = place.initial.source.file.empty() ? place.name.source : place.initial.source;
        throw InputError(source, fault.what() + advice(c, place.name.text, c.net.initial[slot]));
      }
    }
  }
}

}  // namespace clockrace
