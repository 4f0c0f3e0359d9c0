# Builds each C example, as part of feedline or alone against an installed one:
#   cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build/examples
cmake_minimum_required(VERSION 3.21)
project(feedline_examples LANGUAGES C)

if(NOT TARGET feedline::feedline)
  find_package(feedline REQUIRED)
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE feedline::feedline)
endforeach()
