#include <clockrace/io/model/overrides.hpp>

#include <clockrace/io/model/text.hpp>
#include <clockrace/systems/messages/wording.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace clockrace {
namespace {

constexpr std::pair<std::string_view, Text RunDescription::*> expression_keys[] = {
    {"until", &RunDescription::until},
    {"every", &RunDescription::every},
    {"times", &RunDescription::times},
    {"replicates", &RunDescription::replicates},
    {"stop", &RunDescription::stop},
    {"method", &RunDescription::method},
    {"dt", &RunDescription::dt},
    {"tolerance", &RunDescription::tolerance},
    {"max_events", &RunDescription::max_events},
    {"max_hazard", &RunDescription::max_hazard}};

// "a, b" or "[a, b]".
std::vector<Text> name_list(const Text& value) {
  std::string_view text = trim(value.text);
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  std::vector<Text> names;
  for (const std::string_view name : split(text, ", \t\n\"'")) names.emplace_back(std::string(name), value.source);
  return names;
}

std::uint64_t parse_seed(const Text& value) {
  if (const auto seed = parse_number<std::uint64_t>(value.text)) return *seed;
  throw InputError(value.source, fmt::format("'seed' must be a whole number from 0 to 2^64 - 1, not '{}'", value.text));
}

bool parse_flag(const std::string& key, const Text& value) {
  if (value.text == "true" || value.text == "1") return true;
  if (value.text == "false" || value.text == "0") return false;
  throw InputError(value.source, fmt::format("'{}' must be true or false, not '{}'", key, value.text));
}

bool has_outer_comma(std::string_view text) {
  int depth = 0;
  for (const char c : text) {
    depth += (c == '(' || c == '[') - (c == ')' || c == ']');
    if (c == ',' && depth == 0) return true;
  }
  return false;
}

bool is_swept(const SweepDescription& sweep, const std::string& name) {
  const auto named = [&](const Assignment& entry) { return entry.name.text == name; };
  return std::any_of(sweep.grid.begin(), sweep.grid.end(), named) ||
         std::any_of(sweep.ranges.begin(), sweep.ranges.end(), named) ||
         (sweep.table && std::count(sweep.table->header().begin(), sweep.table->header().end(), name) > 0);
}

void set_parameter(ModelDescription& model, const std::string& name, const std::string& value) {
  const Source source{"--set " + name};
  const auto named = [&](const auto& entry) { return entry.name.text == name; };
  const auto parameter = std::find_if(model.parameters.begin(), model.parameters.end(), named);
  if (parameter == model.parameters.end()) {
    if (std::any_of(model.places.begin(), model.places.end(), named))
      throw InputError(source,
                       fmt::format("'{}' is a place; give it a parameter as its initial marking, and set that", name));
    std::vector<std::string> known;
    for (const ParameterDescription& other : model.parameters) known.push_back(other.name.text);
    throw InputError(source, fmt::format("the model has no parameter '{}'{}", name, suggestion(name, known)));
  }
  if (is_swept(model.sweep, name)) throw InputError(source, fmt::format("'{}' is swept, so it cannot be set", name));
  if (trim(value).empty()) throw InputError(source, "the value is missing");
  parameter->value = {value, source};
  parameter->draw = {};
  parameter->table = nullptr;
}

}  // namespace

std::span<const std::string> run_keys() {
  static const std::vector<std::string> keys = [] {
    std::vector<std::string> all{"seed", "record", "common_random", "score"};
    for (const auto& entry : expression_keys) all.emplace_back(entry.first);
    return all;
  }();
  return keys;
}

void set_run_key(RunDescription& run, const std::string& key, const Text& value) {
  if (key == "every") run.times = {};
  if (key == "times") run.every = {};
  for (const auto& [name, member] : expression_keys) {
    if (name != key) continue;
    run.*member = value;
    if (key == "times" && has_outer_comma(value.text)) run.times.text = "[" + value.text + "]";
    return;
  }
  if (key == "seed") {
    run.seed = parse_seed(value);
  } else if (key == "record") {
    run.record = name_list(value);
  } else if (key == "score") {
    run.score = name_list(value);
  } else if (key == "common_random") {
    run.common_random = parse_flag(key, value);
  } else {
    throw InputError(value.source, fmt::format("unknown key '{}' in [run]{}", key, choices(key, run_keys())));
  }
}

void apply(const Overrides& overrides, ModelDescription& model) {
  for (const auto& [name, value] : overrides.parameters) set_parameter(model, name, value);
  for (const auto& [name, value] : overrides.run) {
    std::string key = name;
    std::string flag = "--" + name;
    std::replace(key.begin(), key.end(), '-', '_');
    std::replace(flag.begin(), flag.end(), '_', '-');
    set_run_key(model.run, key, {value, {flag}});
  }
}

}  // namespace clockrace
