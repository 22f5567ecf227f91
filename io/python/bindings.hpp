// The parts of the extension module clockrace._core, and what they share.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace clockrace::python {

namespace py = pybind11;
using namespace pybind11::literals;

// Whatever NumPy can turn into doubles, in row-major order.
using Numbers = py::array_t<double, py::array::c_style | py::array::forcecast>;

void bind_analysis(py::module_& module);
void bind_laws(py::module_& module);
void bind_context(py::module_& module);
void bind_stepper(py::module_& module);
void bind_study(py::module_& module);

}  // namespace clockrace::python
