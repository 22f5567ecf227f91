# What `cmake --install`, CPack and the wheel hold. The program looks for its plug-in in ../lib/clockrace.
include(CMakePackageConfigHelpers)

if(SKBUILD)
  set(prefix ${SKBUILD_DATA_DIR}/)
endif()
install(TARGETS clockrace DESTINATION ${prefix}bin COMPONENT program)
if(TARGET clockrace_mpi)
  install(TARGETS clockrace_mpi DESTINATION ${prefix}lib/clockrace COMPONENT program)
endif()
install(DIRECTORY configs DESTINATION share/clockrace USE_SOURCE_PERMISSIONS COMPONENT manual)
install(DIRECTORY docs DESTINATION share/clockrace COMPONENT manual)
install(FILES LICENSE DESTINATION share/clockrace COMPONENT manual)

# The io layer has an export of its own, so that a program that embeds the context needs none of its libraries.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME library)
set(package_folder lib/cmake/clockrace)
install(TARGETS clockrace_components clockrace_systems clockrace_runtime EXPORT clockrace-runtime
        ARCHIVE DESTINATION lib INCLUDES DESTINATION include)
install(TARGETS clockrace_io EXPORT clockrace-io ARCHIVE DESTINATION lib INCLUDES DESTINATION include)
install(EXPORT clockrace-runtime NAMESPACE clockrace:: DESTINATION ${package_folder} FILE runtime-targets.cmake)
install(EXPORT clockrace-io NAMESPACE clockrace:: DESTINATION ${package_folder} FILE io-targets.cmake)
include(cmake/public_headers.cmake)
foreach(header IN LISTS installed_headers)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES ${header} DESTINATION include/clockrace/${folder})
endforeach()
write_basic_package_version_file(clockrace-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/clockrace-config.cmake ${PROJECT_BINARY_DIR}/clockrace-config-version.cmake
        DESTINATION ${package_folder})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
  set(CPACK_PACKAGE_CONTACT "The clockrace project")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS
      "libfmt-dev, libhdf5-dev, libhwy-dev, libisal-dev, libsbml5-dev, libsuitesparse-dev, libsundials-dev, libtbb-dev, libtomlplusplus-dev, libxtensor-dev")
  include(CPack)
endif()
