# The libraries that a folder of core/ may name: the target of each, and the pattern of its headers.
set(library_table
    fmt fmt::fmt "fmt/"
    json nlohmann_json::nlohmann_json "nlohmann/"
    pugixml pugixml::pugixml "pugixml"
    hwloc PkgConfig::hwloc "hwloc"
    archive PkgConfig::archive "archive"
    zlib ZLIB::ZLIB "zlib"
    icu PkgConfig::icu "unicode/"
    vendors $<BUILD_INTERFACE:vendor_headers> "cuda|nvml|nccl|hip/|rocm_smi/|amd_smi/|infiniband/")
set(declarations "")
while(library_table)
    list(POP_FRONT library_table name target pattern)
    set(target_of_${name} ${target})
    string(APPEND declarations "list(APPEND libraries ${name})\nset(headers_of_${name} \"${pattern}\")\n")
endwhile()

function(lanemap_install_library target)
    install(TARGETS ${target} EXPORT LanemapTargets COMPONENT dev)
endfunction()

function(lanemap_add_layer layer)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;PUBLIC;PRIVATE")
    set(target lanemap_${layer})
    add_library(${target} STATIC)
    lanemap_add_product_folder(${target} ${CMAKE_CURRENT_SOURCE_DIR}/${layer})
    lanemap_use_precompiled(${target} core_headers)
    set_target_properties(${target} PROPERTIES EXPORT_NAME ${layer})
    target_compile_features(${target} PUBLIC cxx_std_20)
    target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>
                               $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/lanemap>)
    foreach(used IN LISTS arg_USES)
        if(NOT TARGET lanemap_${used})
            message(FATAL_ERROR "core/${layer} uses ${used}, which does not come before it")
        endif()
        target_link_libraries(${target} PUBLIC lanemap_${used})
    endforeach()
    foreach(scope PUBLIC PRIVATE)
        foreach(library IN LISTS arg_${scope})
            target_link_libraries(${target} ${scope} ${target_of_${library}})
        endforeach()
    endforeach()
    lanemap_install_library(${target})

    string(APPEND declarations "list(APPEND layers ${layer})\nset(${layer}_uses ${arg_USES})\n"
           "set(${layer}_public ${arg_PUBLIC})\nset(${layer}_private ${arg_PRIVATE})\n")
    set(declarations "${declarations}" PARENT_SCOPE)
endfunction()

# Has every build compare what the folders include with what they declared.
function(lanemap_check_layers)
    file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/layers.cmake "${declarations}")
    add_custom_target(check_layers ALL COMMENT "Checking what each folder of core/ includes" COMMAND ${CMAKE_COMMAND}
        -DCORE=${CMAKE_CURRENT_SOURCE_DIR} -DDECLARATIONS=${CMAKE_CURRENT_BINARY_DIR}/layers.cmake
        -P ${PROJECT_SOURCE_DIR}/cmake/CheckLayers.cmake)
endfunction()
