#include <clockrace/io/model/sbml_directions.hpp>

#include <algorithm>

namespace clockrace::sbml {
namespace {

using Kind = FormulaNode::Kind;

bool mentions(const Formula& formula, const std::set<std::string>& species) {
  return std::ranges::any_of(species, [&](const std::string& id) { return formula->species.contains(id); });
}

// Null stands for 0 in these.
Formula plus(const Formula& a, const Formula& b) { return a && b ? sum({a, b}) : a ? a : b; }
Formula times(const Formula& a, const Formula& b) { return a && b ? product({a, b}) : nullptr; }

Directions times(const Directions& a, const Directions& b) {
  return {plus(times(a.forward, b.forward), times(a.reverse, b.reverse)),
          plus(times(a.forward, b.reverse), times(a.reverse, b.forward))};
}

// It runs one way at a time.
Directions by_sign(const Formula& rate) { return {positive_part(rate), positive_part(negation(rate))}; }

class Splitter {
 public:
  Splitter(const std::set<std::string>& reactants, const std::set<std::string>& products)
      : reactants_(reactants), products_(products) {}

  std::optional<Directions> split(const Formula& law) const {
    if (law->kind == Kind::negation) return reversed(split(law->operands[0]));
    if (!law->varies) return whole(law);
    std::optional<Directions> parts;
    switch (law->kind) {
      case Kind::sum: parts = split_sum(law); break;
      case Kind::product: parts = split_product(law->operands); break;
      case Kind::quotient: parts = split_quotient(law->operands[0], law->operands[1]); break;
      case Kind::choice: parts = split_choice(law->operands); break;
      default: return whole(law);
    }
    return parts && !parts->reverse ? Directions{law} : parts;
  }

 private:
  static std::optional<Directions> reversed(const std::optional<Directions>& parts) {
    return parts ? std::optional(Directions{parts->reverse, parts->forward}) : std::nullopt;
  }

  // If its sign turns on a product, as that of ln(A / B) does, it hides two rates that its sign does not show.
  std::optional<Directions> whole(const Formula& rate) const {
    if (!can_be_negative(rate)) return Directions{rate};
    return mentions(rate, products_) ? std::nullopt : std::optional(by_sign(rate));
  }

  // A term in the products alone is the reverse rate if its constant is negative, which a sweep or --set can make it.
  std::optional<Directions> split_term(const Formula& term) const {
    if (term->kind != Kind::product || !mentions(term, products_) || mentions(term, reactants_) ||
        can_be_negative(term))
      return split(term);
    std::vector<Formula> fixed, varying;
    for (const Formula& factor : term->operands) (factor->varies ? varying : fixed).push_back(factor);
    if (std::ranges::all_of(fixed, [](const Formula& x) { return x->kind == Kind::number; })) return split(term);
    const std::optional<Directions> rest = split(product(varying));
    return rest ? std::optional(times(by_sign(product(fixed)), *rest)) : std::nullopt;
  }

  // A difference is of two directions only if it has to do with the products, or with an inflow: k (1 - f) A is not.
  std::optional<Directions> split_sum(const Formula& law) const {
    Directions total;
    for (const Formula& term : law->operands) {
      const std::optional<Directions> parts = split_term(term);
      if (!parts) return std::nullopt;
      total = {plus(total.forward, parts->forward), plus(total.reverse, parts->reverse)};
    }
    if (!total.forward || !total.reverse || mentions(law, products_)) return total;
    const bool is_inflow =
        products_.empty() && mentions(total.forward, reactants_) != mentions(total.reverse, reactants_);
    return is_inflow ? total : by_sign(law);
  }

  // Each factor of either sign doubles the length.
  std::optional<Directions> split_product(const std::vector<Formula>& factors) const {
    constexpr int most_of_either_sign = 6;
    std::optional<Directions> total;
    int of_either_sign = 0;
    for (const Formula& factor : factors) {
      const std::optional<Directions> parts = is_falling_factor(factor) ? Directions{factor} : split(factor);
      if (!parts) return std::nullopt;
      if (parts->forward && parts->reverse && ++of_either_sign > most_of_either_sign) return std::nullopt;
      total = total ? times(*total, *parts) : *parts;
    }
    return total;
  }

  // A denominator that varies is taken to be positive. A hazard that proves negative still ends the run.
  std::optional<Directions> split_quotient(const Formula& above, const Formula& below) const {
    if (!below->varies && can_be_negative(below)) return split_product({above, quotient(number(1), below)});
    const std::optional<Directions> parts = split(above);
    const auto over = [&](const Formula& part) { return part ? quotient(part, below) : nullptr; };
    return parts ? std::optional(Directions{over(parts->forward), over(parts->reverse)}) : std::nullopt;
  }

  std::optional<Directions> split_choice(const std::vector<Formula>& pieces) const {
    std::vector<Formula> forward = pieces, reverse = pieces;
    bool reverses = false;
    for (std::size_t k = 0; k < pieces.size(); k += 2) {
      const std::optional<Directions> parts = split(pieces[k]);
      if (!parts) return std::nullopt;
      forward[k] = parts->forward ? parts->forward : number(0);
      reverse[k] = parts->reverse ? parts->reverse : number(0);
      reverses |= parts->reverse != nullptr;
    }
    return Directions{piecewise(forward), reverses ? piecewise(reverse) : nullptr};
  }

  const std::set<std::string>& reactants_;
  const std::set<std::string>& products_;
};

}  // namespace

std::optional<Directions> split_directions(const Formula& law, const std::set<std::string>& reactants,
                                           const std::set<std::string>& products) {
  return Splitter(reactants, products).split(law);
}

bool vanishes_without(const Formula& law, const std::string& species) {
  const auto vanishes = [&](const Formula& part) { return vanishes_without(part, species); };
  switch (law->kind) {
    case Kind::symbol: return law->species.contains(species);
    case Kind::product: return std::ranges::any_of(law->operands, vanishes);
    case Kind::quotient: return vanishes(law->operands[0]);
    default: return false;
  }
}

}  // namespace clockrace::sbml
