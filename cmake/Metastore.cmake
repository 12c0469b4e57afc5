# The client for the Hive metastore, generated from the description of the calls that we use.
find_program(BERGY_THRIFT_COMPILER thrift REQUIRED)

set(idl ${PROJECT_SOURCE_DIR}/src/catalog/hive/metastore.thrift)
set(folder ${PROJECT_BINARY_DIR}/generated/hms)
set(sources ${folder}/Metastore.cpp ${folder}/metastore_types.cpp)

# While configuring, so that the linter finds the headers before anything is built.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${idl})
if(${idl} IS_NEWER_THAN ${folder}/Metastore.cpp)
  file(MAKE_DIRECTORY ${folder})
  execute_process(COMMAND ${BERGY_THRIFT_COMPILER} --gen cpp:no_skeleton -out ${folder} ${idl}
    COMMAND_ERROR_IS_FATAL ANY)
endif()

add_library(bergy_metastore STATIC ${sources})
set_target_properties(bergy_metastore PROPERTIES UNITY_BUILD ON)
target_compile_options(bergy_metastore PRIVATE -w -O0)
target_include_directories(bergy_metastore SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(bergy_metastore PUBLIC bergy_thrift)
