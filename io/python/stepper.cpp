// Replicates that Python steps. clockrace/_stepper.py gives them their public form.
#include <clockrace/io/python/bindings.hpp>

#include <clockrace/io/python/listener.hpp>
#include <clockrace/runtime/stepper.hpp>

namespace clockrace::python {
namespace {

void advance(Stepper& stepper, double time) {
  Listener().run("", [&] { stepper.advance(time); });
}

Numbers get(const Stepper& stepper, const std::string& name) {
  std::vector<std::size_t> shape = stepper.shape(name);
  shape.insert(shape.begin(), stepper.size());
  return Numbers(shape, stepper.get(name).data());
}

void set(Stepper& stepper, const std::string& name, const Numbers& values) {
  Listener().run("", [&] { stepper.set(name, {values.data(), static_cast<std::size_t>(values.size())}); });
}

void resample(Stepper& stepper, const py::array_t<std::size_t, py::array::c_style | py::array::forcecast>& parents) {
  Listener().run("", [&] { stepper.resample({parents.data(), static_cast<std::size_t>(parents.size())}); });
}

}  // namespace

void bind_stepper(py::module_& module) {
  py::class_<Stepper>(module, "Stepper")
      .def_property_readonly("size", &Stepper::size)
      .def_property_readonly("time", &Stepper::time)
      .def("stopped", &Stepper::stopped)
      .def("advance", &advance)
      .def("shape", &Stepper::shape)
      .def("get", &get)
      .def("set", &set)
      .def("resample", &resample);
}

}  // namespace clockrace::python
