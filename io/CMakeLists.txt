find_package(CLI11 CONFIG REQUIRED)
find_package(HDF5 REQUIRED COMPONENTS C HL)
find_package(tomlplusplus CONFIG REQUIRED)
pkg_check_modules(ISAL REQUIRED IMPORTED_TARGET libisal)
find_library(SBML_LIBRARY sbml REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS model/*.cpp result/*.cpp cluster/*.cpp report/*.cpp)
if(sources)
clockrace_layer(io ${sources})
target_compile_definitions(clockrace_io PRIVATE CLOCKRACE_VERSION="${PROJECT_VERSION}")
target_link_libraries(clockrace_io PUBLIC clockrace::runtime
                      PRIVATE hdf5::hdf5 hdf5::hdf5_hl PkgConfig::ISAL hwy::hwy tomlplusplus::tomlplusplus
                              ${SBML_LIBRARY} $<BUILD_INTERFACE:Boost::headers>)
endif()
