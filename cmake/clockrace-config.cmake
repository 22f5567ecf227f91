# find_package(clockrace) gives clockrace::components, systems, runtime and io.
# With COMPONENTS that leave out io, it looks for neither HDF5 nor the model readers' libraries.
include(CMakeFindDependencyMacro)

find_dependency(fmt CONFIG)
find_dependency(hwy CONFIG)
find_dependency(TBB CONFIG)
find_dependency(xtensor CONFIG)
include(${CMAKE_CURRENT_LIST_DIR}/runtime-targets.cmake)

if(NOT clockrace_FIND_COMPONENTS OR "io" IN_LIST clockrace_FIND_COMPONENTS)
  enable_language(C)  # FindHDF5 compiles a C program
  find_dependency(HDF5 COMPONENTS C HL)
  find_dependency(tomlplusplus CONFIG)
  find_dependency(PkgConfig)
  pkg_check_modules(ISAL REQUIRED QUIET IMPORTED_TARGET libisal)
  include(${CMAKE_CURRENT_LIST_DIR}/io-targets.cmake)
endif()

foreach(clockrace_layer IN LISTS clockrace_FIND_COMPONENTS)
  if(NOT TARGET clockrace::${clockrace_layer})
    set(clockrace_FOUND FALSE)
    set(clockrace_NOT_FOUND_MESSAGE "clockrace has no layer '${clockrace_layer}'")
  endif()
endforeach()
