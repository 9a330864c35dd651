find_package(GTest QUIET)
mirrorflow_require(GTest_FOUND GoogleTest libgtest-dev)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cpp)
add_executable(mirrorflow_tests ${test_sources})
target_include_directories(mirrorflow_tests PRIVATE .)
target_compile_definitions(mirrorflow_tests PRIVATE MIRRORFLOW_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(mirrorflow_tests PRIVATE -O1)
target_link_libraries(mirrorflow_tests PRIVATE mirrorflow mirrorflow_internal GTest::gtest)

add_test(NAME unit COMMAND mirrorflow_tests)
