#include <clockrace/io/python/bindings.hpp>

#include <clockrace/components/error.hpp>
#include <clockrace/io/report/notes.hpp>

PYBIND11_MODULE(_core, module) {
  using namespace clockrace;
  pybind11::register_local_exception<InputError>(module, "InputError", PyExc_ValueError);
  pybind11::register_local_exception<RunError>(module, "RunError", PyExc_RuntimeError);
  module.def("undefined_sentence", &undefined_sentence);
  module.def("degeneracy_sentence", &degeneracy_sentence);
  python::bind_analysis(module);
  python::bind_laws(module);
  python::bind_context(module);
  python::bind_stepper(module);
  python::bind_study(module);
}
