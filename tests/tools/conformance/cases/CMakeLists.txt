deputy_add_test(cases SOURCES cases_test.cc large_test.cc locality.cc locality_test.cc LIBRARIES Deputy::cases)
