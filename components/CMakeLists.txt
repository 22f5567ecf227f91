file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
clockrace_layer(components ${sources})
target_link_libraries(clockrace_components PUBLIC fmt::fmt)
