// A scenario's formulas until the last observation, with all folded away that cannot matter by then: a condition in t
// that is settled, a transition that comes later, and a switch that only such a transition throws.
#pragma once

#include <clockrace/components/net.hpp>
#include <clockrace/systems/expression/graph.hpp>
#include <clockrace/systems/expression/reads.hpp>

#include <set>

namespace clockrace {

// Nodes of one graph. Equal signatures stand for equal formulas.
using Signature = std::vector<NodeId>;

class EarlyModel {
 public:
  EarlyModel(const Net& net, Graph& graph, const std::vector<double>& swept, double end);

  // Of all that the likelihood and the paths' law depend on.
  Signature law();
  // Of what else is computed by then: the setups, the recorded values, and firings at the end that no datum sees.
  Signature bystanders();
  // Beside Net::swept_slots: whether a driver reads it by then, if only in a part that is folded away.
  std::vector<bool> foreseen() const;

 private:
  enum class When : std::uint8_t { early, at_end, late };
  // A rate's value at the last instant does not matter, and that of a condition or an observation does.
  enum class Window : std::uint8_t { open, closed };

  When when_due(const Formula& at, std::uint32_t rows);
  void find_when();
  bool is_seen_at_end(const std::vector<bool>& written) const;
  Formulas early_formulas() const;

  // `rows` is 0 if it is not known.
  NodeId fold(const Formula& formula, Window window, std::size_t rows = 0);
  std::optional<double> known_value(const Node& load, Window window);

  void sign(const Formula& formula, Window window, std::size_t rows = 0);
  void sign(const Formulas& formulas, Window window);
  bool is_starved(const Family& family, const Arc& arc);
  void sign_family(const Family& family);
  void sign_block(std::uint32_t block, Window window);
  Signature finish();

  const Net& net_;
  Graph& graph_;
  const std::vector<double>& swept_;
  double end_;
  std::vector<When> when_;     // by family
  std::vector<bool> written_;  // by block: whether a family that is not late changes it

  Signature signature_;
  std::set<std::pair<std::uint32_t, Window>> signed_;
};

}  // namespace clockrace
