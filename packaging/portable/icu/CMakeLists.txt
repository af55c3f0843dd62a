# ICU's common library with its empty data, from the source in ICU. Its own build cannot cross-compile without
# building all of ICU twice.
cmake_minimum_required(VERSION 3.22)
project(IcuCommon CXX)

file(GLOB sources ${ICU}/common/*.cpp)
add_library(icuuc STATIC ${sources} ${ICU}/stubdata/stubdata.cpp)
target_include_directories(icuuc PRIVATE ${ICU}/common)
target_compile_definitions(icuuc PRIVATE U_COMMON_IMPLEMENTATION)
install(TARGETS icuuc)
install(DIRECTORY ${ICU}/common/unicode TYPE INCLUDE)
