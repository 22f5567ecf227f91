// Which tokens a transition's expressions are about, and where its tokens go.
#pragma once

#include <clockrace/runtime/compiler/token_names.hpp>

namespace clockrace {

// It adds to the family the inputs whose tokens are read.
class FiringTokens final : public TokenNames {
 public:
  // The scope has the family's rows.
  FiringTokens(Compilation& c, const Scope& scope, Family& family) : c_(c), rows_(scope), family_(family) {}

  Term member(const Scope& scope, const Syntax& member) override;
  std::optional<Term> word(const Scope& scope, const Syntax& syntax) override;  // `waited`, before the firing
  void involve(std::uint32_t arc) override { input_of(rows_, arc); }

  // From now on the tokens have moved, and any new one has been made.
  void begin_actions() { has_fired_ = true; }
  // Once the actions are bound. Fails if it is unclear which token an output gets.
  void check_moves(bool is_matched);

  // Once the actions are bound. Gives the tokens their columns of the event log.
  void add_id_columns();

  // The arcs that need tokens of some kind.
  std::vector<std::uint32_t> held_inputs() const;
  // Its view.
  std::uint32_t input_of(const Scope& scope, std::uint32_t arc);

 private:
  // Of one kind, in one row.
  struct Traffic {
    double taken = 0, given = 0;
    int sources = 0, targets = 0;
  };

  const Block& place_of(std::uint32_t arc) const { return c_.net.blocks[family_.arcs[arc].place.block]; }
  std::string name_of(std::uint32_t arc) const;
  double most_needed(std::uint32_t arc) const;
  Traffic traffic(std::uint32_t kind, std::uint32_t row) const;
  double most_made(std::uint32_t kind) const;
  std::uint32_t named_input(const Scope& scope, const Syntax& place);
  std::uint32_t view_of_kind(const Scope& scope, std::uint32_t kind, const std::string& attribute);
  std::uint32_t view_of_new(const Scope& scope, std::uint32_t kind) const;
  std::uint32_t id_column(std::string_view side, std::uint32_t block, int use);
  void check_actions(std::uint32_t kind, bool moves) const;

  Compilation& c_;
  Scope rows_;
  Family& family_;
  bool has_fired_ = false;
};

}  // namespace clockrace
