# `cmake --install`, and the .deb that CPack makes of it.
include(GNUInstallDirs)

install(TARGETS inlay)
# Ansible hands a vault id only to a password program whose name ends in -client.
file(CREATE_LINK inlay ${PROJECT_BINARY_DIR}/inlay-client SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/inlay-client TYPE BIN)

install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC USE_SOURCE_PERMISSIONS PATTERN *.py EXCLUDE PATTERN __pycache__ EXCLUDE)
target_link_options(inlay PRIVATE LINKER:--dependency-file=inlay.linked)
install(CODE "
  execute_process(COMMAND ${PROJECT_SOURCE_DIR}/packaging/write-notices ${PROJECT_BINARY_DIR}
                          \$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_DOCDIR}/notices COMMAND_ERROR_IS_FATAL ANY)")

# The program writes its own man pages and completions.
set(share ${PROJECT_BINARY_DIR}/share)
install(CODE "
  file(REMOVE_RECURSE ${share})
  file(MAKE_DIRECTORY ${share}/man1)
  execute_process(COMMAND $<TARGET_FILE:inlay> man ${share}/man1 COMMAND_ERROR_IS_FATAL ANY)
  foreach(shell bash zsh fish)
    execute_process(COMMAND $<TARGET_FILE:inlay> completion \${shell} OUTPUT_FILE ${share}/\${shell}
                    COMMAND_ERROR_IS_FATAL ANY)
  endforeach()")
install(DIRECTORY ${share}/man1 TYPE MAN)
install(FILES ${share}/bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME inlay)
install(FILES ${share}/zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions RENAME _inlay)
install(FILES ${share}/fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d RENAME inlay.fish)

add_executable(launcher EXCLUDE_FROM_ALL packaging/launcher.cpp)
target_link_options(launcher PRIVATE -static -s)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The inlay maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "puts secrets and live data into Nomad jobs, files and programs")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "inlay reads Vault, Consul, Nomad, Kubernetes and encrypted files. It knows which bytes
are secret, so a plan, a diff or an error is safe to paste.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# dpkg-shlibdeps cannot see a library that is loaded on first use.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libcurl4, libssl3")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, gnupg, openssh-client")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS age)
include(CPack)
