file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
clockrace_layer(systems ${sources})
target_link_libraries(clockrace_systems PUBLIC clockrace::components
                      PRIVATE hwy::hwy $<BUILD_INTERFACE:Boost::headers> $<BUILD_INTERFACE:Eigen3::Eigen>)
