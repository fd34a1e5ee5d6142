add_executable(first_tasks first_tasks.cpp)
target_link_libraries(first_tasks PRIVATE Convoy::runtime)

add_executable(multigrid multigrid.cpp)
target_link_libraries(multigrid PRIVATE Convoy::solver Convoy::spgemm)

add_executable(ratings ratings.cpp)
target_link_libraries(ratings PRIVATE Convoy::sddmm)
