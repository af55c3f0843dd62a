# What `cmake --install` and the Debian packages hold. The components are the packages.
set(desktop ${PROJECT_SOURCE_DIR}/packaging/desktop)

add_custom_command(OUTPUT lanemap.1 DEPENDS lanemap ${PROJECT_SOURCE_DIR}/packaging/write-man-page
    COMMAND ${PROJECT_SOURCE_DIR}/packaging/write-man-page ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:lanemap>
            > lanemap.1)
add_custom_target(man_page ALL DEPENDS lanemap.1)

install(TARGETS lanemap COMPONENT cli)
install(FILES ${PROJECT_BINARY_DIR}/lanemap.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT cli)
install(FILES packaging/completion.bash RENAME lanemap
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions COMPONENT cli)
install(FILES README.md LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/lanemap COMPONENT cli)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/lanemap COMPONENT cli)
install(DIRECTORY packaging/kubernetes packaging/operations DESTINATION ${CMAKE_INSTALL_DATADIR}/lanemap
        USE_SOURCE_PERMISSIONS COMPONENT cli)

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Lanemap)
write_basic_package_version_file(LanemapConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(DIRECTORY core/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/lanemap COMPONENT dev FILES_MATCHING PATTERN *.h)
install(EXPORT LanemapTargets NAMESPACE Lanemap:: DESTINATION ${package_folder} COMPONENT dev)
install(FILES cmake/LanemapConfig.cmake ${PROJECT_BINARY_DIR}/LanemapConfigVersion.cmake
        DESTINATION ${package_folder} COMPONENT dev)

if(TARGET lanemap-gui)
    install(TARGETS lanemap-gui COMPONENT gui)
    install(FILES ${desktop}/lanemap-gui.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT gui)
    install(FILES ${desktop}/lanemap-gui.desktop DESTINATION ${CMAKE_INSTALL_DATADIR}/applications COMPONENT gui)
    install(FILES ${desktop}/lanemap.xml DESTINATION ${CMAKE_INSTALL_DATADIR}/mime/packages COMPONENT gui)
    install(FILES ${desktop}/org.lanemap.Lanemap.metainfo.xml DESTINATION ${CMAKE_INSTALL_DATADIR}/metainfo
            COMPONENT gui)
    install(FILES resources/icons/lanemap.svg DESTINATION ${CMAKE_INSTALL_DATADIR}/icons/hicolor/scalable/apps
            COMPONENT gui)
endif()

set(CPACK_PACKAGE_CONTACT "The Lanemap project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Draws, measures and judges the links of GPU servers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_CLI_PACKAGE_NAME lanemap)
set(CPACK_DEBIAN_CLI_DESCRIPTION "The command line, which needs no display and no Qt.")
set(CPACK_DEBIAN_CLI_PACKAGE_SUGGESTS "libibverbs1, ibverbs-providers, libibnetdisc5, openssh-client")
set(CPACK_DEBIAN_DEV_PACKAGE_NAME liblanemap-dev)
set(CPACK_DEBIAN_DEV_DESCRIPTION "The core as static libraries, with its headers and CMake package.")
set(CPACK_DEBIAN_DEV_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_DEV_PACKAGE_DEPENDS
    "libarchive-dev, libfmt-dev, libhwloc-dev, libicu-dev, libpugixml-dev, nlohmann-json3-dev, pkg-config, zlib1g-dev")
set(CPACK_DEBIAN_GUI_PACKAGE_NAME lanemap-gui)
set(CPACK_DEBIAN_GUI_DESCRIPTION "The window: diagram, heatmaps and plots, of this machine or another over ssh.")
set(CPACK_DEBIAN_GUI_PACKAGE_DEPENDS "lanemap (= ${PROJECT_VERSION}), qt6-qpa-plugins, fonts-dejavu-core")
set(CPACK_DEBIAN_GUI_PACKAGE_RECOMMENDS openssh-client)
include(CPack)
