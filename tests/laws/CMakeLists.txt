lanemap_add_tests(laws lanemap_core)
target_sources(test_laws PRIVATE ../import/pastes.cpp)
