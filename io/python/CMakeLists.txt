find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

# build/python holds the whole package, so PYTHONPATH can name it.
set(package ${PROJECT_BINARY_DIR}/python/clockrace)
file(MAKE_DIRECTORY ${package})
file(GLOB python_sources CONFIGURE_DEPENDS clockrace/*.py clockrace/*.pyi clockrace/py.typed)
foreach(source IN LISTS python_sources)
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
pybind11_add_module(clockrace_python MODULE NO_EXTRAS ${sources})
clockrace_join_folders(clockrace_python)
target_link_libraries(clockrace_python PRIVATE clockrace::io)
# The bindings are not where time goes. The layers' symbols stay apart from those of other modules.
target_compile_options(clockrace_python PRIVATE -O1)
target_link_options(clockrace_python PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(clockrace_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})

if(SKBUILD)
  install(TARGETS clockrace_python DESTINATION clockrace COMPONENT python)
endif()
