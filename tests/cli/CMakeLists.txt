lanemap_add_tests(cli)
add_dependencies(test_cli lanemap)
lanemap_add_shared_test(cli/corpus tools/score ${LANEMAP_SHARED}/tools/score $<TARGET_FILE:lanemap>)
