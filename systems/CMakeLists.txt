# SUNDIALS's own CMake package would bring in MPI and PETSc on Debian. Its version 7 has a library of common parts.
find_path(CVODE_INCLUDE_DIR cvode/cvode.h REQUIRED)
find_path(KLU_INCLUDE_DIR klu.h PATH_SUFFIXES suitesparse REQUIRED)
set(solver_names sundials_cvode sundials_sunlinsolklu klu)
if(EXISTS ${CVODE_INCLUDE_DIR}/sundials/sundials_core.h)
  list(APPEND solver_names sundials_core)
endif()
foreach(name IN LISTS solver_names)
  find_library(${name}_LIBRARY ${name} REQUIRED)
  list(APPEND solver_libraries ${${name}_LIBRARY})
endforeach()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
clockrace_layer(systems ${sources})
target_link_libraries(clockrace_systems PUBLIC clockrace::components
                      PRIVATE hwy::hwy ${solver_libraries} $<BUILD_INTERFACE:Boost::headers>
                              $<BUILD_INTERFACE:Eigen3::Eigen>)
target_include_directories(clockrace_systems SYSTEM PRIVATE ${CVODE_INCLUDE_DIR} ${KLU_INCLUDE_DIR})
set_source_files_properties(ode/sundials.cpp PROPERTIES COMPILE_OPTIONS -O3)
