#include <clockrace/io/python/bindings.hpp>

#include <clockrace/components/error.hpp>

PYBIND11_MODULE(_core, module) {
  using namespace clockrace;
  pybind11::register_local_exception<InputError>(module, "InputError", PyExc_ValueError);
  pybind11::register_local_exception<RunError>(module, "RunError", PyExc_RuntimeError);
  python::bind_laws(module);
  python::bind_context(module);
  python::bind_study(module);
}
