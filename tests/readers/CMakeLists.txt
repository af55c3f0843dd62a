lanemap_add_tests(readers)
target_sources(test_readers PRIVATE ../import/pastes.cpp)
