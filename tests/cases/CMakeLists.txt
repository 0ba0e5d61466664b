deputy_add_test(cases SOURCES cases_test.cc LIBRARIES Deputy::cases)
