cmake_minimum_required(VERSION 3.25)
project(inlay VERSION 0.2.0 LANGUAGES CXX)

option(INLAY_TESTS "Build the unit tests" OFF)
set(INLAY_SANITIZE "" CACHE STRING "What to pass to -fsanitize")
option(CMAKE_UNITY_BUILD "Compile each folder as one unit: quicker from nothing, slower after an edit" ON)
option(INLAY_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O3 -D_FORTIFY_SOURCE=2")

find_program(CCACHE ccache)
if(CCACHE)
  # With a base folder, every checkout shares one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${CCACHE})
endif()

# Designated initialisers leave fields out on purpose. GCC 12 reports -Wrestrict inside std::string (GCC bug 105329).
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow=local -Wno-missing-field-initializers -Wno-restrict
                    -fstack-protector-strong $<$<BOOL:${INLAY_WERROR}>:-Werror>)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(LINKER:--as-needed,--gc-sections,-z,pack-relative-relocs,-z,relro,-z,now)
if(INLAY_SANITIZE)
  add_compile_options(-fsanitize=${INLAY_SANITIZE} -fno-sanitize-recover=all -O1 -g1 -w)
  if(INLAY_SANITIZE STREQUAL thread)
    add_compile_options(-O0)
  endif()
  add_link_options(-fsanitize=${INLAY_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LINKED REQUIRED IMPORTED_TARGET
                  fmt nettle hogweed yaml-0.1 mpfr gmp re2 libpcre2-8 libutf8proc libxcrypt)
# Headers only: libcurl and libcrypto are loaded on first use, so a command that needs neither does not pay for them.
pkg_check_modules(INCLUDED REQUIRED libcurl libcrypto>=3 nlohmann_json)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(inlay_core OBJECT ${sources})
set_target_properties(inlay_core PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR}/src)
  string(REPLACE "/" "-" group ${folder})
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()
set_source_files_properties(src/base/fmt.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
# toml++ is slow to compile, and would hold up every change to its folder.
set_source_files_properties(src/formats/toml.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Inlined beside a `new`, its `free` would look mismatched to GCC.
set_source_files_properties(src/crypto/wiping_delete.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(inlay_core PUBLIC src)
target_include_directories(inlay_core SYSTEM PRIVATE ${INCLUDED_INCLUDE_DIRS})
target_link_libraries(inlay_core PUBLIC PkgConfig::LINKED Threads::Threads ${CMAKE_DL_LIBS})

set_source_files_properties(src/cli/commands/about.cpp PROPERTIES COMPILE_DEFINITIONS INLAY_VERSION="${PROJECT_VERSION}")
# dtl has a member that cannot compile. Nothing uses it, but Clang 19 checks it all the same.
set_source_files_properties(src/formats/diff.cpp PROPERTIES
                            COMPILE_OPTIONS $<$<CXX_COMPILER_ID:Clang>:-fdelayed-template-parsing>)

add_executable(inlay src/cli/commands/main.cpp)
add_library(sanitizer_options OBJECT EXCLUDE_FROM_ALL tests/support/sanitizer_options.cpp)
target_compile_definitions(sanitizer_options PRIVATE INLAY_REPORTS="${PROJECT_BINARY_DIR}/reports")
find_library(RE2_ARCHIVE libre2.a)
if(INLAY_SANITIZE)
  target_link_libraries(inlay PRIVATE sanitizer_options)
  # A sanitizer brings its own `delete`.
  set_source_files_properties(src/crypto/wiping_delete.cpp PROPERTIES HEADER_FILE_ONLY ON)
  target_precompile_headers(inlay_core PRIVATE <algorithm> <array> <chrono> <functional> <map> <memory> <optional> <set>
                            <span> <string> <variant> <vector> <fmt/core.h>)
elseif(RE2_ARCHIVE)
  # Loading C++ libraries would be a third of a short run. Those in C, cryptography among them, stay the system's to update.
  target_link_libraries(inlay PRIVATE ${RE2_ARCHIVE} -static-libstdc++ -static-libgcc)
endif()
target_link_libraries(inlay PRIVATE inlay_core)

if(INLAY_TESTS)
  file(GLOB fuzz_sources CONFIGURE_DEPENDS tests/fuzz/*.cpp)
  list(FILTER fuzz_sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(fuzz_targets OBJECT ${fuzz_sources})
  target_include_directories(fuzz_targets PUBLIC src tests)
  target_compile_options(fuzz_targets PRIVATE -O0 -U_FORTIFY_SOURCE)

  find_package(GTest REQUIRED)
  file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS tests/unit/*.cpp)
  add_executable(unit_tests ${test_sources})
  target_compile_options(unit_tests PRIVATE -O0 -U_FORTIFY_SOURCE)
  target_include_directories(unit_tests PRIVATE tests/unit)
  target_link_libraries(unit_tests PRIVATE inlay_core fuzz_targets GTest::gmock GTest::gtest_main)
  set_source_files_properties(tests/unit/kept_inputs_test.cpp PROPERTIES
                              COMPILE_DEFINITIONS INLAY_KEPT_INPUTS="${PROJECT_SOURCE_DIR}/tests/fuzz/kept")

  add_executable(fuzzer EXCLUDE_FROM_ALL tests/fuzz/main.cpp)
  target_link_libraries(fuzzer PRIVATE inlay_core fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer LINKER:--wrap=nettle_pbkdf2_hmac_sha256)
endif()

include(packaging/packaging.cmake)
