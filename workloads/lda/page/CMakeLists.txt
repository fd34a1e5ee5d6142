convoy_add_page(topics_page.hpp HTML topics.html STYLE topics.css SCRIPTS topics.js)
target_include_directories(convoy_lda PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
