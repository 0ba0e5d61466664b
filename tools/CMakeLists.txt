find_package(nlohmann_json 3.11 REQUIRED)

add_subdirectory(io)
add_subdirectory(inputs)
add_subdirectory(bench)
add_subdirectory(report)
add_subdirectory(page)
add_subdirectory(drivers)
add_subdirectory(cli)
