// Owners of SUNDIALS's objects.
#pragma once

#include <nvector/nvector_serial.h>

#include <memory>
#include <new>
#include <span>
#include <type_traits>

namespace clockrace::ode {

template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

// SUNDIALS returns null when it has no memory.
template <class Handle, class Free>
Owned<Handle> own(Handle handle, Free free) {
  if (!handle) throw std::bad_alloc();
  return {handle, free};
}

Owned<SUNContext> make_context();

// A serial vector whose norm is the weighted maximum, so that one variable's error is not diluted among thousands.
// Its commonest operations are compiled here: Debian builds SUNDIALS without optimisation.
Owned<N_Vector> make_vector(int size, SUNContext context);

inline std::span<double> values_of(N_Vector vector) {
  return {NV_DATA_S(vector), static_cast<std::size_t>(NV_LENGTH_S(vector))};
}

}  // namespace clockrace::ode
