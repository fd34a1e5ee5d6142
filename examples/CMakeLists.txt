add_executable(first_tasks first_tasks.cpp)
target_link_libraries(first_tasks PRIVATE Convoy::runtime)
