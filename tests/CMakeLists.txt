find_package(Catch2 CONFIG REQUIRED)
add_custom_target(tests)
add_custom_target(benchmarks)

# Sanitizers widen stack frames so much that a definition at the limit of depth overflows the usual 8 MiB.
set(launcher "")
if(CLOCKRACE_SANITIZE)
  set(launcher prlimit --stack=67108864)
endif()

# One program for each folder, which links one layer alone. The engine's tests read their models as text.
foreach(folder systems runtime engine io)
  string(REPLACE engine io layer ${folder})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(test_${folder} ${sources})
  clockrace_join_folders(test_${folder})
  target_include_directories(test_${folder} PRIVATE .)
  target_precompile_headers(test_${folder} PRIVATE ${common_headers} catch.hpp)
  target_compile_options(test_${folder} PRIVATE -O0)
  target_compile_definitions(test_${folder} PRIVATE CLOCKRACE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(test_${folder} PRIVATE clockrace::${layer} Catch2::Catch2WithMain Boost::headers Eigen3::Eigen)
  add_test(NAME ${folder} COMMAND ${launcher} $<TARGET_FILE:test_${folder}>)
  add_dependencies(tests test_${folder})
endforeach()

set_source_files_properties(engine/statistics.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)  # it is optimised

# Makes each source in FOLDER the program PREFIX_<its name>, which links the io layer only if it includes it.
function(clockrace_programs folder prefix result)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  set(programs "")
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    file(STRINGS ${source} io_includes REGEX "<clockrace/io/")
    add_executable(${prefix}_${name} ${source})
    if(io_includes)
      target_link_libraries(${prefix}_${name} PRIVATE clockrace::io)
    else()
      target_link_libraries(${prefix}_${name} PRIVATE clockrace::runtime)
    endif()
    list(APPEND programs ${prefix}_${name})
  endforeach()
  set(${result} ${programs} PARENT_SCOPE)
endfunction()

# The manual's C++ examples. Each checks its own answer.
clockrace_programs(docs example examples)
foreach(example IN LISTS examples)
  target_compile_options(${example} PRIVATE -O0)
  add_test(NAME ${example} COMMAND ${example})
endforeach()
add_dependencies(tests ${examples})

clockrace_programs(benchmarks benchmark benchmarks)
add_dependencies(benchmarks ${benchmarks})
