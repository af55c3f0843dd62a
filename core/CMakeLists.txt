include(${PROJECT_SOURCE_DIR}/cmake/EmbedResources.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/Layers.cmake)

lanemap_precompile(core_headers HEADERS <nlohmann/json.hpp> OPTIONS ${LANEMAP_WARNINGS})

# A library for each folder. USES names the folders whose headers it may include, all of which come before it.
# PUBLIC libraries appear in its headers, and PRIVATE ones only in its source files.
lanemap_add_layer(model PUBLIC fmt json)
lanemap_add_layer(events USES model PRIVATE fmt json)
lanemap_add_layer(hardware USES model PRIVATE fmt json)
lanemap_add_layer(watch USES model hardware PRIVATE fmt json)
lanemap_add_layer(vendor USES model PUBLIC vendors PRIVATE fmt)
lanemap_add_layer(discover USES model events hardware vendor PRIVATE fmt json hwloc vendors)
lanemap_add_layer(import USES model events hardware watch discover PUBLIC json pugixml PRIVATE fmt archive zlib icu)
lanemap_add_layer(measure USES model hardware vendor discover PUBLIC vendors PRIVATE fmt json)
lanemap_add_layer(simulate USES model hardware measure PRIVATE fmt json)
lanemap_add_layer(diagnose USES model events hardware watch measure PUBLIC fmt PRIVATE json)
lanemap_add_layer(compare USES model hardware import diagnose PRIVATE fmt)
lanemap_add_layer(probe USES model discover measure PRIVATE fmt json)
lanemap_add_layer(report USES model events hardware diagnose compare PRIVATE fmt json)
lanemap_add_layer(workflow USES model events hardware watch discover import measure simulate diagnose compare probe
                  PRIVATE fmt json)

lanemap_embed_resources(${CMAKE_CURRENT_BINARY_DIR}/resources.cpp)
target_sources(lanemap_model PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/resources.cpp)
target_link_libraries(lanemap_model PUBLIC Threads::Threads)
target_link_libraries(lanemap_vendor PRIVATE ${CMAKE_DL_LIBS})

add_library(lanemap_core INTERFACE)
add_library(Lanemap::core ALIAS lanemap_core)
set_target_properties(lanemap_core PROPERTIES EXPORT_NAME core)
target_link_libraries(lanemap_core INTERFACE lanemap_workflow lanemap_report)
lanemap_install_library(lanemap_core)

lanemap_check_layers()
