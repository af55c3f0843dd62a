lanemap_add_tests(network lanemap_core)
add_dependencies(test_network lanemap)

find_program(LANEMAP_OPENSM opensm PATHS /usr/sbin ${PROJECT_BINARY_DIR}/opensm/usr/sbin NO_CACHE)
if(NOT LANEMAP_OPENSM)
    execute_process(COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/fetch-opensm ${PROJECT_BINARY_DIR}/opensm)
endif()
