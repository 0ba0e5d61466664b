find_package(ZLIB REQUIRED)

# The installed headers are in this folder. Each subfolder is one stage.
deputy_add_library(quantize
  SOURCES
    report_json.cc specs_json.cc calibrate/statistics_json.cc  # in one batch, which parses the JSON library once
    flags.cc sample_runner.cc quantize.cc report.cc source.cc specs.cc
    calibrate/calibrator.cc calibrate/distribution.cc calibrate/lstm_trace.cc calibrate/recorder.cc
    calibrate/sample_files.cc calibrate/statistics.cc
    choose/collapses.cc choose/excluded.cc choose/tensor_ranges.cc choose/forms.cc choose/named_ranges.cc
    choose/ranges.cc choose/rules.cc choose/scales.cc
    write/bias.cc write/compress.cc write/model_builder.cc write/integer.cc write/layer.cc write/lstm.cc
    write/model_file.cc write/rewrite.cc write/rounding.cc write/verification.cc
    evaluate/candidate.cc evaluate/budget.cc evaluate/deviation.cc evaluate/layer_errors.cc evaluate/shadow.cc
  PUBLIC Deputy::data Deputy::registry
  PRIVATE Deputy::ops Deputy::sdk nlohmann_json::nlohmann_json ZLIB::ZLIB)
# Contracted arithmetic would make the models differ between processors.
target_compile_options(deputy_quantize PRIVATE -ffp-contract=off)
# It brings every operator's name into the namespace.
set_source_files_properties(choose/rules.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
