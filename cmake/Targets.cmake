if(LANEMAP_SANITIZE)
    add_compile_options(-fsanitize=${LANEMAP_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${LANEMAP_SANITIZE})
endif()
add_compile_definitions(_GLIBCXX_ASSERTIONS)

# Designated initialisers leave fields at their defaults on purpose, hence the one exception.
set(LANEMAP_WARNINGS -Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion -Wshadow -Wold-style-cast
    -Wnon-virtual-dtor -Woverloaded-virtual -Wimplicit-fallthrough -Wno-missing-field-initializers)
# A new kind of test, link or node must not compile until every switch handles it.
list(APPEND LANEMAP_WARNINGS -Werror=switch)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC 12 raises these falsely inside std::string and std::optional.
    list(APPEND LANEMAP_WARNINGS -Wno-restrict -Wno-maybe-uninitialized)
else()
    # Clang reports a deprecated call inside libstdc++ 12's own stable_sort.
    add_compile_options(-Wno-deprecated-declarations)
endif()
if(LANEMAP_WERROR)
    list(APPEND LANEMAP_WARNINGS -Werror)
endif()

# Adds every C++ file below a folder to the target. Each subfolder is one unit, for the compiler and the linter.
function(lanemap_add_folder target folder)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.h)
    target_sources(${target} PRIVATE ${sources})
    foreach(source IN LISTS sources)
        cmake_path(GET source PARENT_PATH parent)
        cmake_path(RELATIVE_PATH parent BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
        string(MAKE_C_IDENTIFIER ${parent} unit)
        set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${unit})
    endforeach()
    set_target_properties(${target} PROPERTIES UNITY_BUILD ${LANEMAP_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()

# As lanemap_add_folder, under the strict warnings that the product's own source must pass.
function(lanemap_add_product_folder target folder)
    lanemap_add_folder(${target} ${folder})
    target_compile_options(${target} PRIVATE ${LANEMAP_WARNINGS})
endfunction()
