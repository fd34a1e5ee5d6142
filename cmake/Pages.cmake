# Turns an HTML page with its style and scripts into a header in the current build folder. That has
# two strings, for before the page's data and after it. All pages start from support/page.css.
function(convoy_add_page header)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "HTML;STYLE" "SCRIPTS")
  set(common_style ${PROJECT_SOURCE_DIR}/support/page.css)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
               ${arg_HTML} ${common_style} ${arg_STYLE} ${arg_SCRIPTS})
  file(READ ${common_style} page_style)
  file(READ ${arg_STYLE} text)
  string(APPEND page_style "${text}")
  set(page_script "")
  foreach(script IN LISTS arg_SCRIPTS)
    file(READ ${script} text)
    string(APPEND page_script "${text}")
  endforeach()
  file(READ ${arg_HTML} page)
  set(page_data ")page\";\ninline constexpr std::string_view page_ending = R\"page(")
  string(CONFIGURE "${page}" page @ONLY)
  file(CONFIGURE OUTPUT ${header} @ONLY CONTENT
       "#include <string_view>\ninline constexpr std::string_view page_opening = R\"page(@page@)page\";\n")
endfunction()
