#include <clockrace/systems/tokens/token_filters.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/systems/firing/subscripts.hpp>

#include <functional>

namespace clockrace {
namespace {

constexpr std::size_t least_purge = 256;

const TokenFilter& filter_of(const World& world, std::uint32_t row) {
  return world.net->token_filters[world.plan->tokens.rows[row].filter];
}

bool weighs_heads(const World& world, const TokenFilter& filter) {
  return !filter.matches.empty() && !filter.counts_matches && world.net->families[filter.family].take != Take::random;
}

// Of a token of the filter's own place.
double group_of(World& world, const TokenFilter& filter, TokenId token) {
  return filter.matches.empty() ? 0 : record_of(world, token)[filter.matches[0].attribute];
}

// None if the group is empty.
TokenId head_of(const TokenSet& tokens, double group, Take take) {
  const auto first = tokens.lower_bound({group, -infinity}), end = tokens.upper_bound({group, infinity, none});
  return first == end ? TokenId() : (take == Take::oldest ? first : std::prev(end))->token;
}

// A row that serves several instances is blamed on the first.
Instance instance_of(const World& world, std::uint32_t row) {
  const TokenFilter& filter = filter_of(world, row);
  const bool is_shared = filter.rows != world.net->families[filter.family].rows || !(filter.weight.uses() & uses::row);
  return {filter.family, is_shared ? 0 : world.plan->tokens.rows[row].row};
}

[[noreturn]] void fail_weight(const World& world, std::uint32_t row, double weight) {
  fail_value(*world.net, instance_of(world, row), "rate", weight, "finite and not negative for every token");
}

// At present, and apart from its matches.
double own_weight(World& world, std::uint32_t row, TokenId token) {
  const TokenFilter& filter = filter_of(world, row);
  const Instance instance = instance_of(world, row);
  show_token(world, token, filter.view);
  check_subscripts(*world.net, instance, filter.weight, world.state());
  const double weight = evaluate(filter.weight, world.state(), instance.row);
  if (!(weight >= 0)) fail_weight(world, row, weight);
  return weight;
}

}  // namespace

void TokenFilters::reset(const World& world) {
  const TokenPlan& plan = world.plan->tokens;
  rows_.resize(plan.rows.size());
  for (std::uint32_t k = 0; k < rows_.size(); ++k) {
    Row& row = rows_[k];
    row.weights.reset(world.net->families[filter_of(world, k).family].take);
    row.to_weigh.clear();
    row.accepted.clear();
    row.groups_to_weigh.clear();
    row.is_changed = row.weighs_all = false;
    row.first_width = 1;
  }
  changed_rows_.clear();
  lists_.assign(plan.lists.size(), {});
  windows_.clear();
  purge_at_ = least_purge;
}

TokenFilters::Row& TokenFilters::changed(std::uint32_t row) {
  if (!std::exchange(rows_[row].is_changed, true)) changed_rows_.push_back(row);
  return rows_[row];
}

TokenFilters::Group TokenFilters::group(const World& world, const TokenFilter::Match& match, std::uint32_t row,
                                        double value) const {
  const TokenPlan& plan = world.plan->tokens;
  const auto is_its = [&](std::uint32_t list) { return plan.lists[list] == match.attribute; };
  const TokenSet& all = lists_[*std::ranges::find_if(plan.lists_of[world.pool_at(match.place, row).index()], is_its)];
  return {all.lower_bound({value, -infinity}), all.upper_bound({value, infinity, none})};
}

// The first inputs' tokens that match this one must be weighed again, unless all that counts is that they have a match.
void TokenFilters::relist(World& world, TokenId token, bool is_listed) {
  const TokenPlan& plan = world.plan->tokens;
  const PoolId pool = world.tokens[token].pool;
  for (const std::uint32_t list : plan.lists_of[pool.index()]) {
    const TokenKey key = key_of(world, token, record_of(world, token)[plan.lists[list]]);
    if (is_listed) {
      lists_[list].insert(key);
    } else {
      lists_[list].erase(key);
    }
  }
  for (const std::uint32_t row : plan.matched_by[pool.index()]) {
    const TokenFilter& filter = filter_of(world, row);
    for (const TokenFilter::Match& match : std::span(filter.matches).subspan(1)) {
      if (world.pool_at(match.place, plan.rows[row].row) != pool) continue;
      const double value = record_of(world, token)[match.attribute];
      if (weighs_heads(world, filter)) {
        changed(row).groups_to_weigh.push_back(value);
        continue;
      }
      const auto [own, own_end] = group(world, match, plan.rows[row].row, value);
      if (!filter.counts_matches && own != own_end && (!is_listed || std::next(own) != own_end)) continue;
      for (auto [first, end] = group(world, filter.matches[0], plan.rows[row].row, value); first != end; ++first)
        changed(row).to_weigh.push_back(first->token);
    }
  }
}

void TokenFilters::enter(World& world, TokenId token) {
  relist(world, token, true);
  for (const std::uint32_t row : world.plan->tokens.rows_of[world.tokens[token].pool.index()])
    changed(row).to_weigh.push_back(token);
}

void TokenFilters::unlist(World& world, TokenId token) {
  relist(world, token, false);
  for (const std::uint32_t row : world.plan->tokens.rows_of[world.tokens[token].pool.index()])
    if (weighs_heads(world, filter_of(world, row))) set_accepted(world, row, token, false);
}

void TokenFilters::leave(World& world, TokenId token) {
  unlist(world, token);
  for (const std::uint32_t row : world.plan->tokens.rows_of[world.tokens[token].pool.index()])
    changed(row).weights.remove(world, token);
}

void TokenFilters::request_review(const World& world, std::uint32_t slot) {
  for (const std::uint32_t row : world.plan->tokens.readers[slot]) changed(row).weighs_all = true;
}

double TokenFilters::matches_of(World& world, const TokenFilter& filter, std::uint32_t row, double value) const {
  double ways = 1;
  for (std::size_t k = 1; k < filter.matches.size(); ++k) {
    const auto [first, end] = group(world, filter.matches[k], row, value);
    ways *= filter.counts_matches ? static_cast<double>(std::distance(first, end)) : first != end;
  }
  return ways;
}

// Returns the bound.
double TokenFilters::open_window(World& world, std::uint32_t row, TokenId token) {
  TokenWeights::Window& window = rows_[row].weights.window(world, token);
  if (window.width == 0) window.width = rows_[row].first_width;
  for (;; window.width /= 2) {
    window.end = world.values[slot::window_end] = world.now() + std::max(window.width, world.now() * 0x1p-52);
    const double bound = evaluate(filter_of(world, row).bound, world.state(), world.plan->tokens.rows[row].row);
    if (!(bound < infinity) && window.width >= narrowest_window) continue;
    if (window.end > world.until) return bound;
    windows_.push_back({window.end, row, token});
    std::ranges::push_heap(windows_, std::greater<>());
    return bound;
  }
}

// Apart from its matches.
double TokenFilters::weight_of(World& world, std::uint32_t row, TokenId token) {
  double weight = own_weight(world, row, token);
  if (!filter_of(world, row).bound.empty()) weight = open_window(world, row, token);
  if (!(weight >= 0 && weight < infinity)) fail_weight(world, row, weight);
  return weight;
}

// The group is left without a weighted head until weigh_heads().
void TokenFilters::set_accepted(World& world, std::uint32_t id, TokenId token, bool is_accepted) {
  Row& row = changed(id);
  const TokenFilter& filter = filter_of(world, id);
  const TokenKey key = key_of(world, token, group_of(world, filter, token));
  if (const TokenId head = head_of(row.accepted, key.group, world.net->families[filter.family].take))
    row.weights.set(world, head, 0);
  if (is_accepted) {
    row.accepted.insert(key);
  } else {
    row.accepted.erase(key);
  }
  row.groups_to_weigh.push_back(key.group);
}

void TokenFilters::weigh_heads(World& world, std::uint32_t id) {
  Row& row = rows_[id];
  const TokenFilter& filter = filter_of(world, id);
  for (const double value : row.groups_to_weigh)
    if (const TokenId head = head_of(row.accepted, value, world.net->families[filter.family].take))
      row.weights.set(world, head, matches_of(world, filter, world.plan->tokens.rows[id].row, value));
  row.groups_to_weigh.clear();
}

// Tokens that agree are listed together, and their matches are counted once for them all.
double TokenFilters::reweigh(World& world, std::uint32_t id) {
  Row& row = rows_[id];
  const PoolId pool = world.plan->tokens.rows[id].pool;
  if (std::exchange(row.weighs_all, false)) {
    row.to_weigh.clear();
    for (TokenId token = world.tokens.pools[pool].oldest; token; token = world.tokens[token].newer)
      row.to_weigh.push_back(token);
  }
  const TokenFilter& filter = filter_of(world, id);
  double counted = NAN, matches = 1;
  for (std::size_t k = 0; k < row.to_weigh.size(); ++k) {
    poll_interrupt(k + 1);
    const TokenId token = row.to_weigh[k];
    if (world.tokens[token].pool != pool) continue;
    const double weight = weight_of(world, id, token), value = group_of(world, filter, token);
    if (weighs_heads(world, filter)) {
      set_accepted(world, id, token, weight > 0);
      continue;
    }
    if (std::exchange(counted, value) != value)
      matches = matches_of(world, filter, world.plan->tokens.rows[id].row, value);
    row.weights.set(world, token, weight * matches);
  }
  weigh_heads(world, id);
  row.to_weigh.clear();
  row.is_changed = false;
  if (!(row.weights.total() < infinity)) fail_weight(world, id, infinity);
  return row.weights.total();
}

bool TokenFilters::is_stale(World& world, const WindowEnd& window) {
  return world.tokens[window.token].pool != world.plan->tokens.rows[window.row].pool ||
         rows_[window.row].weights.window(world, window.token).end != window.end;
}

// The next tokens' first windows follow, by smaller steps.
void TokenFilters::resize_window(World& world, std::uint32_t id, TokenId token, double factor) {
  Row& row = changed(id);
  double& width = row.weights.window(world, token).width;
  if (world.now() - world.tokens[token].since <= 1.5 * width) row.first_width *= factor > 1 ? 1.1 : 0.8;
  width *= factor;
  row.to_weigh.push_back(token);
}

void TokenFilters::pass_window(World& world) {
  while (window_end() <= world.now()) {
    std::ranges::pop_heap(windows_, std::greater<>());
    const WindowEnd window = windows_.back();
    windows_.pop_back();
    if (!is_stale(world, window)) resize_window(world, window.row, window.token, 2);
  }
  if (windows_.size() < purge_at_) return;
  std::erase_if(windows_, [&](const WindowEnd& window) { return is_stale(world, window); });
  std::ranges::make_heap(windows_, std::greater<>());
  purge_at_ = std::max(least_purge, 4 * windows_.size());
}

TokenId TokenFilters::choose(World& world, const TokenInput& input, Instance taker) {
  const TokenFilter& filter = world.net->token_filters[input.filter];
  const std::uint32_t own_row = input.total[taker.row] - world.net->blocks[filter.totals].first;
  const std::uint32_t row = world.plan->tokens.first_row[input.filter] + own_row;
  const auto [token, height] = rows_[row].weights.choose(world, world.plan->tokens.rows[row].pool, taker);
  if (filter.bound.empty()) return token;
  if (height < own_weight(world, row, token) * matches_of(world, filter, own_row, group_of(world, filter, token)))
    return token;
  resize_window(world, row, token, 0.5);
  return {};
}

TokenId TokenFilters::choose_match(World& world, const TokenFilter& filter, std::size_t input, TokenId first,
                                   Instance taker) {
  const auto [begin, end] = group(world, filter.matches[input], taker.row, group_of(world, filter, first));
  const Take take = world.family_of(taker).take;
  if (take != Take::random) return (take == Take::oldest ? begin : std::prev(end))->token;
  const auto size = static_cast<double>(std::distance(begin, end));
  return std::next(begin, static_cast<std::ptrdiff_t>(world.uniform_for(taker) * size))->token;
}

}  // namespace clockrace
