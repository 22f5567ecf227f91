// [tokens], and the keys `holds` and `order` of places.
#pragma once

#include <clockrace/runtime/compiler/compilation.hpp>

namespace clockrace {

// Once the places are defined: adds the kinds, and says which places hold them.
void declare_token_kinds(Compilation& c);
// Binds the attributes and the orders.
void lower_token_kinds(Compilation& c);

// In Net::token_kinds, or `none`.
std::uint32_t find_token_kind(const Net& net, std::string_view name);
// A block in which formulas see a token of a kind, or of `none`.
std::uint32_t add_view(Compilation& c, std::string name, std::uint32_t kind);

}  // namespace clockrace
