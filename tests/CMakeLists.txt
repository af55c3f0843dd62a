set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
# Tests spend their time in the product, so optimising them only lengthens the build.
add_compile_options(-O0)

# Qt Test's own header depends on the folder that it is compiled in.
lanemap_precompile(test_headers HEADERS <nlohmann/json.hpp> <QtCore> LIBRARIES Qt6::Core)

add_library(test_support STATIC)
lanemap_use_precompiled(test_support test_headers)
lanemap_add_folder(test_support ${CMAKE_CURRENT_SOURCE_DIR}/support)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC lanemap_diagnose lanemap_import lanemap_simulate Qt6::Test)

set(LANEMAP_TEST_ENVIRONMENT LANEMAP_SOURCE_DIR=${PROJECT_SOURCE_DIR} LANEMAP_BUILD_DIR=${PROJECT_BINARY_DIR}
    QT_QPA_PLATFORM=offscreen)
# Real machines and reports with their expected results, for the tests that can use them. None needs them.
cmake_path(REPLACE_FILENAME PROJECT_SOURCE_DIR shared OUTPUT_VARIABLE LANEMAP_SHARED)
if(EXISTS ${LANEMAP_SHARED}/corpus)
    list(APPEND LANEMAP_TEST_ENVIRONMENT LANEMAP_CORPUS=${LANEMAP_SHARED}/corpus)
endif()

# A test that needs something of that folder, and is shown as skipped without it. The command follows.
function(lanemap_add_shared_test name needed)
    if(EXISTS ${LANEMAP_SHARED}/${needed})
        add_test(NAME ${name} COMMAND ${ARGN})
    else()
        add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "There is no ${LANEMAP_SHARED}/${needed}")
        set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "There is no")
    endif()
endfunction()

# Builds the current folder into test_NAME, linked with the given libraries. Each *_test.cpp is a test of its own.
function(lanemap_add_tests name)
    add_executable(test_${name})
    lanemap_use_precompiled(test_${name} test_headers)
    # Qt Test counts a suite's set-up and clean-up as two tests that passed.
    set(nothing_ran "Totals: [0-2] passed, 0 failed, [1-9][0-9]* skipped")
    lanemap_add_folder(test_${name} ${CMAKE_CURRENT_SOURCE_DIR})
    # AUTOMOC keeps the files that it reads out of unity builds, so moc is run by hand.
    file(GLOB_RECURSE suites CONFIGURE_DEPENDS *_test.cpp)
    foreach(suite IN LISTS suites)
        cmake_path(GET suite STEM stem)
        add_custom_command(OUTPUT ${stem}.moc DEPENDS ${suite} COMMAND Qt6::moc -i ${suite} -o ${stem}.moc)
        target_sources(test_${name} PRIVATE ${stem}.moc)
        add_test(NAME ${name}/${stem} COMMAND test_${name} ${stem})
        # Each has a home and a host lock of its own, so that tests neither read the user's settings nor take turns.
        set(home ${CMAKE_CURRENT_BINARY_DIR}/${stem}.home)
        file(MAKE_DIRECTORY ${home})
        set(private XDG_CONFIG_HOME=${home} XDG_STATE_HOME=${home} LANEMAP_LOCK_FILE=${home}/lock)
        set_tests_properties(${name}/${stem} PROPERTIES ENVIRONMENT "${LANEMAP_TEST_ENVIRONMENT};${private}" TIMEOUT 600
                             SKIP_REGULAR_EXPRESSION "${nothing_ran}")
    endforeach()
    target_include_directories(test_${name} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(test_${name} PRIVATE test_support ${ARGN})
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list_file IN LISTS folders)
    cmake_path(GET list_file PARENT_PATH folder)
    add_subdirectory(${folder})
endforeach()
