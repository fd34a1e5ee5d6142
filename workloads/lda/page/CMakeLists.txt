# The page becomes two strings, for before its data and after it.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS topics.html topics.css topics.js)
file(READ topics.js page_script)
file(READ topics.css page_style)
file(READ topics.html page)
set(page_data ")page\";\ninline constexpr std::string_view page_ending = R\"page(")
string(CONFIGURE "${page}" page @ONLY)
file(CONFIGURE OUTPUT topics_page.hpp @ONLY CONTENT
     "#include <string_view>\ninline constexpr std::string_view page_opening = R\"page(@page@)page\";\n")
target_include_directories(convoy_lda PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
