# A project that builds Convoy as a part of itself.
cmake_minimum_required(VERSION 3.25)
project(Fetching LANGUAGES CXX)

include(FetchContent)
FetchContent_Declare(Convoy GIT_REPOSITORY ${CONVOY_URL} GIT_TAG main)
FetchContent_MakeAvailable(Convoy)

add_executable(solve ${convoy_SOURCE_DIR}/examples/solve.cpp)
target_link_libraries(solve PRIVATE Convoy::solver)
