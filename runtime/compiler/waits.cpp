#include <clockrace/runtime/compiler/waits.hpp>

#include <clockrace/runtime/compiler/reaction.hpp>
#include <clockrace/runtime/compiler/tallies.hpp>
#include <clockrace/runtime/compiler/token_names.hpp>
#include <clockrace/systems/messages/naming.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace clockrace {
namespace {

class WaitBinder {
 public:
  WaitBinder(Compilation& c, const Scope& scope, Family& family)
      : c_(c), actions_(scope), scope_(scope), family_(family) {}

  void bind(Statement& statement, const Source& source) {
    if (statement.kind == Statement::Kind::tally) scope_ = tally_scope(actions_, statement);
    if (!source.file.empty()) scope_.source = source;
    bind(statement.value);
    const bool was_hidden = hidden_;
    for (Statement& part : statement.body) bind(part, source);
    hidden_ = was_hidden || (statement.kind == Statement::Kind::let && statement.target.name == "waited");
  }

 private:
  void bind(Syntax& syntax) {
    const bool bare = syntax.kind == Syntax::Kind::name && syntax.children.empty() && !hidden_;
    if (syntax.name != "waited" || !(bare || syntax.kind == Syntax::Kind::call)) {
      for (Syntax& child : syntax.children) bind(child);
      return;
    }
    if (family_.rows > 0) syntax.name = local_for(bare ? only_input() : named_input(syntax));
    syntax.kind = family_.rows > 0 ? Syntax::Kind::name : Syntax::Kind::number;
    syntax.children.clear();
  }

  bool owns_clocks(const Arc& arc) const { return family_.per != none && &arc == &family_.arcs[family_.per]; }
  bool has_token(const Arc& arc) const { return owns_clocks(arc) || most_taken(arc, family_.rows) > 0; }

  // A delay's firing is about its clock's token, unless that stays while another goes.
  SlotColumn only_input() const {
    if (family_.per != none && most_taken(family_.arcs[family_.per], family_.rows) > 0)
      return family_.arcs[family_.per].place;
    std::vector<const Arc*> inputs;
    std::string choices;
    for (const Arc& arc : family_.arcs) {
      if (!has_token(arc)) continue;
      inputs.push_back(&arc);
      choices += fmt::format("{}waited({})", choices.empty() ? "" : " or ", name_of(arc.place));
    }
    if (inputs.empty()) scope_.fail("`waited` is about the token that the reaction takes, and it takes none");
    if (inputs.size() > 1) scope_.fail("`waited` could be about several tokens; write " + choices);
    if (most_taken(*inputs[0], family_.rows) > 1)
      scope_.fail(fmt::format("`waited` could be about several tokens; write {} for the first that is taken", choices));
    return inputs[0]->place;
  }

  SlotColumn named_input(const Syntax& call) {
    if (call.children.size() != 1 || !call.children[0].keyword.empty())
      scope_.fail("waited() takes one of the reaction's inputs, as in waited(Queue)");
    const SlotColumn place = bind_place(c_, scope_, call.children[0]);
    const auto meets = [&](const Arc& arc) {
      for (std::uint32_t row = 0; row < family_.rows; ++row)
        if (arc.place[row] == place[row] && (owns_clocks(arc) || arc.change[row] < 0)) return true;
      return false;
    };
    if (std::any_of(family_.arcs.begin(), family_.arcs.end(), meets)) return place;
    const auto stays =
        std::ranges::find_if(family_.arcs, [&](const Arc& arc) { return arc.place == place && !arc.need.is(0); });
    if (stays == family_.arcs.end())
      scope_.fail(fmt::format("waited({0}) is about the token that the reaction needs from {0}, and it needs none",
                              call.children[0].name));
    scope_.tokens->involve(static_cast<std::uint32_t>(stays - family_.arcs.begin()));
    return place;
  }

  std::string name_of(const SlotColumn& place) const {
    const std::string& name = c_.net.blocks[place.block].name;
    return place.indices ? name + "[...]" : slot_name(c_.net, place.block, place[0]);
  }

  // The name is not an identifier, so it can clash with none of the model's.
  std::string local_for(const SlotColumn& place) {
    const auto known =
        std::find_if(family_.waits.begin(), family_.waits.end(), [&](const Wait& wait) { return wait.place == place; });
    std::string name = fmt::format("waited {}", known - family_.waits.begin());
    if (known != family_.waits.end()) return name;
    const SlotColumn value = c_.slots(c_.add_block(Block::Kind::local, "waited", 1, uses::local));
    family_.waits.push_back({place, value});
    family_.reads_waited = true;
    (*scope_.locals)[name].push_back(c_.load(value));
    return name;
  }

  Compilation& c_;
  const Scope& actions_;
  Scope scope_;
  Family& family_;
  bool hidden_ = false;  // by `let waited = ...`
};

}  // namespace

void bind_waits(Compilation& c, const Scope& scope, std::vector<Statement>& statements,
                const std::vector<const Source*>& sources, Family& family) {
  if (c.symbols.contains("waited") || scope.domain->find("waited")) return;
  WaitBinder binder(c, scope, family);
  for (std::size_t k = 0; k < statements.size(); ++k) binder.bind(statements[k], *sources[k]);
}

}  // namespace clockrace
