lanemap_add_tests(watch lanemap_core)
add_dependencies(test_watch lanemap)
