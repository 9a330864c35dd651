find_package(GTest QUIET)
mirrorflow_require(GTest_FOUND GoogleTest libgtest-dev)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cpp)
add_executable(mirrorflow_tests ${test_sources})
target_include_directories(mirrorflow_tests PRIVATE .)
target_compile_definitions(mirrorflow_tests PRIVATE MIRRORFLOW_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(mirrorflow_tests PRIVATE -O1)
target_link_libraries(mirrorflow_tests PRIVATE mirrorflow mirrorflow_internal GTest::gtest)

add_test(NAME unit COMMAND mirrorflow_tests)
add_test(NAME three_ranks COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3
  $<TARGET_FILE:mirrorflow_tests> --gtest_filter=Convolution.*:Restriction.*:Halo.*:NaturalOrder.*)
set_tests_properties(three_ranks PROPERTIES TIMEOUT 300 ENVIRONMENT
  "OMPI_ALLOW_RUN_AS_ROOT=1;OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1;OMPI_MCA_rmaps_base_oversubscribe=1;\
PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe")
