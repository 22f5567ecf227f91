file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
clockrace_layer(runtime ${sources})
target_link_libraries(clockrace_runtime PUBLIC clockrace::systems TBB::tbb xtensor
                      PRIVATE hwy::hwy $<BUILD_INTERFACE:Boost::headers> $<BUILD_INTERFACE:Eigen3::Eigen>)
