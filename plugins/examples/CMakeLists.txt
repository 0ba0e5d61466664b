deputy_add_plugin(example SOURCES example.cc)
