convoy_add_page(trace_page.hpp HTML page/report.html STYLE page/report.css
                SCRIPTS page/common.js page/timeline.js page/panels.js)

add_library(convoy_trace_tools STATIC
  analysis.cpp compare.cpp critical_path.cpp findings.cpp graphviz.cpp html_report.cpp idle_time.cpp
  summary.cpp trace.cpp ../tune/search.cpp ../tune/trial.cpp)
target_include_directories(convoy_trace_tools PUBLIC .. PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(convoy_trace_tools PUBLIC convoy_command convoy_io fmt::fmt
                                         PRIVATE convoy_runtime_internals nlohmann_json::nlohmann_json Threads::Threads)
target_compile_options(convoy_trace_tools PRIVATE -O1)
set_source_files_properties(compare.cpp findings.cpp summary.cpp ../tune/search.cpp ../tune/trial.cpp
                            PROPERTIES COMPILE_OPTIONS -O0) # Never hot.
