# GCC spends a fifth of its time on the same system headers in every unit. A build file by file goes without, so that
# it shows a missing include.
set(LANEMAP_PRECOMPILE OFF)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND LANEMAP_UNITY AND NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    set(LANEMAP_PRECOMPILE ON)
    # A precompiled header serves only the flags that it was made with. With others, the header is read as text.
    set(CMAKE_CXX_COMPILE_OPTIONS_PIE -fPIC)
    add_compile_options(-Wno-error=invalid-pch)
endif()

# Precompiles the common system headers and these HEADERS, with the flags of the current folder and of LIBRARIES.
# OPTIONS are the users' warnings, since -Wpedantic changes a predefined macro.
function(lanemap_precompile name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "HEADERS;LIBRARIES;OPTIONS")
    if(NOT LANEMAP_PRECOMPILE)
        return()
    endif()
    file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
    add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
    target_link_libraries(${name} PRIVATE fmt::fmt nlohmann_json::nlohmann_json ${arg_LIBRARIES})
    target_compile_options(${name} PRIVATE ${arg_OPTIONS})
    target_precompile_headers(${name} PRIVATE <algorithm> <array> <chrono> <cmath> <filesystem> <functional> <map>
        <memory> <mutex> <optional> <set> <span> <stop_token> <string> <thread> <variant> <vector> <fmt/format.h>
        ${arg_HEADERS})
endfunction()

function(lanemap_use_precompiled target name)
    if(LANEMAP_PRECOMPILE)
        target_precompile_headers(${target} REUSE_FROM ${name})
    endif()
endfunction()
