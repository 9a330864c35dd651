# A project of its own, which needs only an installed mirrorflow:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.22)
project(custom_parts LANGUAGES CXX)

find_package(mirrorflow 0.1 REQUIRED)

add_executable(custom_parts main.cpp)
target_link_libraries(custom_parts PRIVATE mirrorflow::mirrorflow)
