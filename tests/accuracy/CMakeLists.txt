deputy_add_test(accuracy SOURCES bounds_test.cc default_check_test.cc groups_test.cc pattern_test.cc
                tolerances_test.cc truth_cases_test.cc truth_test.cc verify_test.cc
                LIBRARIES Deputy::accuracy Deputy::cases Deputy::reference)
