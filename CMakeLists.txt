cmake_minimum_required(VERSION 3.25)
project(clockrace VERSION 0.1.0 DESCRIPTION "A simulator of clocks that race to fire" LANGUAGES C CXX)

option(CLOCKRACE_TESTS "Define the test and benchmark targets" ${PROJECT_IS_TOP_LEVEL})
option(CLOCKRACE_PYTHON "Build the Python module" OFF)
option(CMAKE_UNITY_BUILD "Compile each folder as one unit, which speeds a whole build but slows a small one" ON)
set(CLOCKRACE_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)  # libraries outside the system's folders, such as conda's, stay in reach

# Only an explicit MulAdd may fuse, so that a path is the same at every vector width.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off -fno-math-errno
                    -fno-semantic-interposition)
if(CLOCKRACE_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=${CLOCKRACE_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${CLOCKRACE_SANITIZE})
  set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)  # GCC 12 crashes on them
endif()

find_package(PkgConfig REQUIRED)
find_package(Boost CONFIG REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(TBB CONFIG REQUIRED)
find_package(xtensor CONFIG REQUIRED)

# Nearly every source reads these.
set(common_headers <algorithm> <cmath> <functional> <map> <memory> <optional> <set> <span> <string> <unordered_map>
                   <vector> <fmt/format.h>)

# In a unity build, joins the target's sources folder by folder. A source stays apart if it includes itself for each
# instruction set, or flattens a function, which would then take in the whole folder.
function(clockrace_join_folders target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  target_compile_options(${target} PRIVATE -Wno-subobject-linkage)  # GCC takes the joined sources for headers
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    file(STRINGS ${source} stays_apart REGEX "hwy/foreach_target.h|gnu::flatten")
    if(NOT stays_apart)
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(GET folder FILENAME group)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()

# Makes the current folder the library clockrace::NAME, whose headers are <clockrace/NAME/...>.
function(clockrace_layer name)
  set(include ${PROJECT_BINARY_DIR}/include)
  file(MAKE_DIRECTORY ${include}/clockrace)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${include}/clockrace/${name} SYMBOLIC)
  add_library(clockrace_${name} STATIC ${ARGN})
  clockrace_join_folders(clockrace_${name})
  add_library(clockrace::${name} ALIAS clockrace_${name})
  set_target_properties(clockrace_${name} PROPERTIES EXPORT_NAME ${name})
  if(NOT name STREQUAL components)
    target_precompile_headers(clockrace_${name} PRIVATE ${common_headers})
  endif()
  target_compile_features(clockrace_${name} PUBLIC cxx_std_20)
  target_include_directories(clockrace_${name} PUBLIC $<BUILD_INTERFACE:${include}>)
endfunction()

add_subdirectory(components)
add_subdirectory(systems)
add_subdirectory(runtime)
add_subdirectory(io)
if(CLOCKRACE_PYTHON)
  add_subdirectory(io/python)
endif()
include(cmake/install.cmake)

if(CLOCKRACE_TESTS)
  enable_testing()
  add_subdirectory(tests EXCLUDE_FROM_ALL)
endif()
