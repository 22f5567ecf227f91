// The clock context, with Python's integers, strings and tuples as keys.
#include <clockrace/io/python/bindings.hpp>

#include <clockrace/io/result/run_study.hpp>
#include <clockrace/runtime/context/context.hpp>

namespace clockrace::python {
namespace {

// The hash names the clock's stream under common random numbers. Python's own changes from process to process.
std::uint64_t stable_hash(py::handle key) {
  if (py::isinstance<py::str>(key)) return KeyHash{}(key.cast<std::string_view>());
  if (py::isinstance<py::tuple>(key)) {
    std::uint64_t hash = 1;
    for (const py::handle part : key) hash = KeyHash{}(std::pair(hash, stable_hash(part)));
    return hash;
  }
  if (!PyIndex_Check(key.ptr())) throw py::type_error("a clock's key is an integer, a string or a tuple of keys");
  const std::uint64_t low_bits = PyLong_AsUnsignedLongLongMask(key.ptr());
  if (PyErr_Occurred()) throw py::error_already_set();
  return low_bits;
}

struct Key {
  py::object object;
  std::uint64_t hash = 0;

  bool operator==(const Key& other) const { return hash == other.hash && object.equal(other.object); }
  friend std::string to_string(const Key& key) { return py::repr(key.object); }
};

struct Hash {
  std::uint64_t operator()(const Key& key) const { return key.hash; }
};

using Clocks = Context<Key, Hash>;

}  // namespace
}  // namespace clockrace::python

template <>
struct pybind11::detail::type_caster<clockrace::python::Key> {
  PYBIND11_TYPE_CASTER(clockrace::python::Key, const_name("Key"));

  bool load(handle key, bool /*convert*/) {
    value = {reinterpret_borrow<object>(key), clockrace::python::stable_hash(key)};
    return true;
  }
  static handle cast(const clockrace::python::Key& key, return_value_policy, handle) { return key.object.inc_ref(); }
};

namespace clockrace::python {
namespace {

Sampler sampler_named(const std::string& name) {
  const std::vector<std::string>& names = method_names;
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw InputError("unknown sampler '" + name + "'" + suggestion(name, names));
  return static_cast<Sampler>(found - names.begin());
}

Clocks make_context(std::optional<std::uint64_t> seed, const std::string& sampler, std::uint64_t scenario,
                    std::uint64_t replicate, double start_time, bool common_random, bool likelihood,
                    std::vector<double> parameters, std::vector<std::vector<double>> alternatives,
                    std::vector<std::size_t> scores) {
  return Clocks({.address = {seed ? *seed : fresh_seed(), scenario, replicate},
                 .samplers = {sampler_named(sampler)},
                 .start_time = start_time,
                 .common_random = common_random,
                 .likelihood = likelihood,
                 .parameters = std::move(parameters),
                 .alternatives = std::move(alternatives),
                 .scores = std::move(scores)});
}

// A ValueError says that the parameters are out of range, which a score's step may be.
py::object call_at(const py::function& function, std::span<const double> parameters) {
  try {
    return function(std::vector(parameters.begin(), parameters.end()));
  } catch (const py::error_already_set& error) {
    if (!error.matches(PyExc_ValueError)) throw;
    throw InputError(std::string(py::str(error.value())));
  }
}

void enable(Clocks& clocks, const Key& key, const std::variant<Law, py::function>& law,
            std::optional<double> enabling_time, double speed, double hazard_ratio, bool redraw, double priority,
            double weight, std::optional<double> bound, std::optional<std::uint64_t> stream) {
  const ClockOptions options{enabling_time, {speed, hazard_ratio}, redraw, priority, weight, bound, stream};
  if (const Law* given = std::get_if<Law>(&law)) return clocks.enable(key, *given, options);
  const auto law_at = [&](std::span<const double> parameters) {
    const py::object made = call_at(std::get<py::function>(law), parameters);
    if (!py::isinstance<Law>(made)) throw py::type_error("a function of the parameters must return a Law");
    return made.cast<Law>();
  };
  clocks.enable(key, law_at, options);
}

std::optional<std::pair<Key, double>> next(const Clocks& clocks) {
  const Firing<Key> firing = clocks.next();
  return firing ? std::optional(std::pair(firing.key, firing.time)) : std::nullopt;
}

py::dict ages(const Clocks& clocks) {
  py::dict found;
  for (const auto& [key, age] : clocks.enabled()) found[key.object] = age;
  return found;
}

py::dict misses(const Clocks& clocks) {
  py::dict found;
  for (const auto& [key, draws] : clocks.misses()) found[key.object] = draws;
  return found;
}

}  // namespace

void bind_context(py::module_& module) {
  const py::none none;
  const py::tuple empty;
  py::class_<Clocks>(module, "Context", "Competing clocks, for a program that keeps its own model state.")
      .def(py::init(&make_context), "seed"_a = none, py::kw_only(), "sampler"_a = "auto", "scenario"_a = 0,
           "replicate"_a = 0, "start_time"_a = 0.0, "common_random"_a = false, "likelihood"_a = false,
           "parameters"_a = empty, "alternatives"_a = empty, "scores"_a = empty)
      .def("enable", &enable, "key"_a, "law"_a, py::kw_only(), "enabling_time"_a = none, "speed"_a = 1.0,
           "hazard_ratio"_a = 1.0, "redraw"_a = false, "priority"_a = 0.0, "weight"_a = 1.0, "bound"_a = none,
           "stream"_a = none, "Starts a clock, or changes one that is enabled.")
      .def(
          "set_pace",
          [](Clocks& clocks, const Key& key, double speed, double ratio) {
            clocks.set_pace(key, {speed, ratio});
          },
          "key"_a, "speed"_a = 1.0, "hazard_ratio"_a = 1.0)
      .def("disable", &Clocks::disable, "key"_a)
      .def("forget", &Clocks::forget, "key"_a)
      .def("next", &next, "The key and time of the next firing, or None if no clock will ever fire.")
      .def("fire", py::overload_cast<const Key&, double>(&Clocks::fire), "key"_a, "time"_a)
      .def("force", &Clocks::force, "key"_a, "time"_a, "mark"_a = 0)
      .def("advance", &Clocks::advance, "time"_a)
      .def_property_readonly("time", &Clocks::time)
      .def_property_readonly("weight", &Clocks::weight)
      .def("__len__", &Clocks::size)
      .def("__contains__", &Clocks::is_enabled)
      .def("age", &Clocks::age, "key"_a)
      .def("law", &Clocks::law, "key"_a)
      .def("ages", &ages, "Of every enabled clock, by key.")
      .def("reset", py::overload_cast<>(&Clocks::reset), "Starts again, as the next replicate.")
      .def("copy", [](const Clocks& clocks) { return clocks; })
      .def("split", &Clocks::split, "count"_a)
      .def("freeze", &Clocks::freeze)
      .def("replay", &Clocks::replay)
      .def("misses", &misses)
      .def("log_likelihood", &Clocks::log_likelihood, "horizon"_a)
      .def("step_log_likelihood", &Clocks::step_log_likelihood, "key"_a, "time"_a)
      .def("log_likelihoods", &Clocks::log_likelihoods, "horizon"_a)
      .def("log_weights", &Clocks::log_weights, "horizon"_a)
      .def("scores", &Clocks::scores, "horizon"_a);
}

}  // namespace clockrace::python
