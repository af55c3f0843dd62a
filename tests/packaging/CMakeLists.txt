if(NOT LANEMAP_SANITIZE)
    add_test(NAME packaging/library COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/try-library)
    lanemap_add_shared_test(packaging/released_client released/client
                            ${CMAKE_CURRENT_SOURCE_DIR}/try-library ${LANEMAP_SHARED}/released/client)
    set(installing packaging/library packaging/released_client)
    if(TARGET lanemap-gui)
        foreach(kind install debs bundle)
            add_test(NAME packaging/${kind} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/build-and-try ${kind})
            list(APPEND installing packaging/${kind})
        endforeach()
    endif()
    set_tests_properties(${installing} PROPERTIES ENVIRONMENT "${LANEMAP_TEST_ENVIRONMENT};CXX=${CMAKE_CXX_COMPILER}"
                         RESOURCE_LOCK install_manifest)
endif()

lanemap_add_shared_test(packaging/promises tools/keeps-promises ${LANEMAP_SHARED}/tools/keeps-promises
                        $<TARGET_FILE:lanemap>)
add_test(NAME packaging/layers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/try-layers ${PROJECT_BINARY_DIR}/core/layers.cmake)
