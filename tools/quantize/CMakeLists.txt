find_package(ZLIB REQUIRED)

deputy_add_library(quantize
  SOURCES
    report_json.cc specs_json.cc statistics_json.cc  # in one batch, which parses the JSON library once
    attempt.cc bias.cc budget.cc calibrator.cc collapses.cc compress.cc deviation.cc distribution.cc draft.cc excluded.cc
    extents.cc flags.cc forms.cc instance.cc integer.cc layer.cc layer_errors.cc lstm.cc lstm_trace.cc model_file.cc
    named_ranges.cc quantize.cc ranges.cc recorder.cc report.cc rewrite.cc rounding.cc rules.cc sample_files.cc scales.cc
    shadow.cc source.cc specs.cc statistics.cc verification.cc
  PUBLIC Deputy::inputs Deputy::registry
  PRIVATE Deputy::ops Deputy::sdk nlohmann_json::nlohmann_json ZLIB::ZLIB)
# Contracted arithmetic would make the models differ between processors.
target_compile_options(deputy_quantize PRIVATE -ffp-contract=off)
# It brings every operator's name into the namespace.
set_source_files_properties(rules.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
