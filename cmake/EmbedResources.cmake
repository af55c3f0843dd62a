# Writes the C++ file that defines what model/resources.h declares.
function(lanemap_embed_resources output)
    set(root ${PROJECT_SOURCE_DIR}/resources)
    file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE ${root} ${root}/*.json ${root}/*.ptx ${root}/*.hip
         ${root}/*.sh)
    set(entries "")
    foreach(name IN LISTS names)
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${root}/${name})
        file(READ ${root}/${name} content)
        string(APPEND entries "        {\"${name}\", R\"resource(${content})resource\"},\n")
    endforeach()
    configure_file(${PROJECT_SOURCE_DIR}/cmake/resources.cpp.in ${output} @ONLY)
    set_source_files_properties(${output} PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings)
endfunction()
