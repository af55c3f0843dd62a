lanemap_add_tests(logs lanemap_core PkgConfig::archive)
