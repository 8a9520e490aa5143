# An installation is relocatable: warpmeter looks for its collector at ../lib/warpmeter.
install(TARGETS warpmeter RUNTIME DESTINATION bin)
install(TARGETS collector LIBRARY DESTINATION lib/warpmeter)
install(TARGETS signal-witness RUNTIME DESTINATION lib/warpmeter)
install(FILES LICENSE README.md CONTRIBUTING.md DESTINATION share/doc/warpmeter)

# warpmeter generates its man page and shell completions from its command definitions.
set(reference ${PROJECT_BINARY_DIR}/share)
add_custom_command(
  OUTPUT ${reference}/man/man1/warpmeter.1
  COMMAND ${CMAKE_COMMAND} -E make_directory ${reference}/man/man1
          ${reference}/bash-completion/completions ${reference}/fish/vendor_completions.d
  COMMAND warpmeter completion bash > ${reference}/bash-completion/completions/warpmeter
  COMMAND warpmeter completion fish > ${reference}/fish/vendor_completions.d/warpmeter.fish
  COMMAND warpmeter man > ${reference}/man/man1/warpmeter.1
  DEPENDS warpmeter)
add_custom_target(reference ALL DEPENDS ${reference}/man/man1/warpmeter.1)
install(DIRECTORY ${reference} DESTINATION .)

install(FILES packaging/warpmeter.service DESTINATION lib/systemd/system)
install(DIRECTORY docs DESTINATION share/doc/warpmeter)

set(CPACK_GENERATOR TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_FILE_NAME warpmeter-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
include(CPack)
