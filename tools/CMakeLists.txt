find_package(nlohmann_json 3.11 REQUIRED)

add_subdirectory(data)
add_subdirectory(conformance)
add_subdirectory(bench)
add_subdirectory(quantize)
add_subdirectory(report)
add_subdirectory(spec_test)
add_subdirectory(cli)
