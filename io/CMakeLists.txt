option(CLOCKRACE_MPI "Build the plug-in that runs under mpirun and srun, if MPI is found" ON)

find_package(CLI11 CONFIG REQUIRED)
find_package(HDF5 REQUIRED COMPONENTS C HL)
find_package(tomlplusplus CONFIG REQUIRED)
pkg_check_modules(ISAL REQUIRED IMPORTED_TARGET libisal)
find_library(SBML_LIBRARY sbml REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS model/*.cpp result/*.cpp report/*.cpp)
file(GLOB cluster_sources CONFIGURE_DEPENDS cluster/*.cpp)
clockrace_layer(io ${sources} ${cluster_sources})
set_source_files_properties(result/study_record.cpp PROPERTIES COMPILE_DEFINITIONS CLOCKRACE_VERSION="${PROJECT_VERSION}")
target_link_libraries(clockrace_io PUBLIC clockrace::runtime hdf5::hdf5
                      PRIVATE hdf5::hdf5_hl PkgConfig::ISAL hwy::hwy tomlplusplus::tomlplusplus
                              ${SBML_LIBRARY} ${CMAKE_DL_LIBS} $<BUILD_INTERFACE:Boost::headers>)

file(GLOB command_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(clockrace ${command_sources})
set_target_properties(clockrace PROPERTIES UNITY_BUILD OFF)  # each command has the same names
target_link_libraries(clockrace PRIVATE clockrace::io CLI11::CLI11)
# Parsing a command line needs no speed, and CLI11 compiles three times faster without it.
set_source_files_properties(cli/main.cpp PROPERTIES COMPILE_OPTIONS -O0)

# The program loads the plug-in only under a launcher, so any other run pays nothing for MPI's libraries.
if(CLOCKRACE_MPI)
  find_package(MPI COMPONENTS C)
endif()
if(CLOCKRACE_MPI AND MPI_C_FOUND)
  add_library(clockrace_mpi MODULE cluster/mpi/mpi_messenger.cpp)
  target_include_directories(clockrace_mpi PRIVATE ${PROJECT_BINARY_DIR}/include)
  target_compile_definitions(clockrace_mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_link_libraries(clockrace_mpi PRIVATE MPI::MPI_C)
  set_target_properties(clockrace_mpi PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/clockrace SUFFIX .so)
  add_dependencies(clockrace clockrace_mpi)
endif()
set_property(TARGET clockrace APPEND PROPERTY BUILD_RPATH "$ORIGIN/../lib/clockrace")
set_property(TARGET clockrace APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../lib/clockrace")
