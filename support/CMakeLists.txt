# What the runtime and the workloads both need. Each library that uses it has its own copy.
add_library(convoy_support STATIC atomic_file.cpp available_memory.cpp shared_draft.cpp)
set_target_properties(convoy_support PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_include_directories(convoy_support PUBLIC .)
target_link_libraries(convoy_support PRIVATE convoy_headers fmt::fmt)
