// The rate of a BioNetGen reaction, with the meaning that run_network gives it.
#pragma once

#include <clockrace/io/model/bionetgen_formula.hpp>

namespace clockrace::bionetgen {

struct RateLaw : Translation {
  bool mass_action = true;  // it multiplies the reactants' amounts; otherwise it is the whole rate
};

// The text is a formula, or "[factor*]Kind constant...". `reactants` are the formulas of their amounts.
RateLaw read_rate_law(std::string_view text, std::span<const std::string> reactants, const Line& line,
                      const Source& source, Translator& translator);

}  // namespace clockrace::bionetgen
