#include "deputy/accuracy/tolerances.h"

#include <fstream>

#include "deputy/sdk/backend.h"
#include "deputy/testing/support.h"

namespace deputy::accuracy {
namespace {

using test::must;

Tolerances exp_and_softmax(const std::string& source) {
  return {{"EXP", ElementType::int16, 40, source}, {"SOFTMAX", ElementType::float32, 0.001, source}};
}

TEST(Tolerances, TheWidestOfThatOperatorAndTypeCounts) {
  const Tolerances all = must(parse_tolerances("EXP int16 40\nEXP int16 70\nEXP int16 3\nTANH int8 2", "f"));
  EXPECT_EQ(widened_bound(all, "EXP", ElementType::int16), 70);
  EXPECT_EQ(widened_bound(all, "TANH", ElementType::int8), 2);
  EXPECT_EQ(widened_bound(all, "EXP", ElementType::int8), 0);
  EXPECT_EQ(widened_bound(all, "LOG", ElementType::int16), 0);
}

TEST(Tolerances, ADescriptionHasTheUnitAndTheSource) {
  const Tolerances all = exp_and_softmax("npu.txt");
  EXPECT_EQ(to_string(all[0]), "EXP int16 may be off by 40 steps, says npu.txt");
  EXPECT_EQ(to_string(all[1]), "SOFTMAX float32 may be off by 0.001 of the larger of 1 and its size, says npu.txt");
}

TEST(Tolerances, AFileMeansTheSameHoweverItWasSaved) {
  const std::string plain = "format 1\n# Tables\nEXP int16 40  # steps\n\nSOFTMAX float32 1e-3\n";
  const auto with = [&](char old, const std::string& replacement) {
    std::string text;
    for (const char c : plain) text += c == old ? replacement : std::string(1, c);
    return text;
  };
  std::string utf16 = "\xFF\xFE";
  for (const char c : with('\n', "\r\n")) utf16 += {c, '\0'};
  const std::string path = testing::TempDir() + format("tolerances-{}.txt", getpid());
  for (const std::string& text : {plain, with('\n', "\r\n"), with('\n', "\r"), with('\n', " \n  "), with(' ', "\t"),
                                  "\xEF\xBB\xBF" + plain, utf16, plain.substr(9, plain.size() - 10), plain + plain}) {
    std::ofstream(path, std::ios::binary) << text;
    EXPECT_EQ(must(read_tolerances(path)), exp_and_softmax(path)) << text;
  }
  std::filesystem::remove(path);
  EXPECT_ERROR(read_tolerances(path), path);
}

TEST(Tolerances, ABadLineIsAnErrorWithItsNumber) {
  for (const auto& [line, cause] : std::vector<std::pair<std::string, std::string>>{
           {"EXPO int16 4", "'EXPO' is not an operator"},
           {"CUSTOM int16 4", "'CUSTOM' is not an operator"},
           {"EXP int17 4", "'int17' is not a type"},
           {"EQUAL bool 1", "results of type bool have no bound"},
           {"EXP int16 -1", "the bound is -1"},
           {"EXP int16 inf", "the bound is inf"},
           {"EXP int16 nan", "the bound is nan"},
           {"EXP int16 1e999", "the bound '1e999' is not a number"},
           {"EXP float32 0,001", "the bound '0,001' is not a number"},
           {"EXP float32 1%", "the bound '1%' is not a number"},
           {"EXP int16 1 000", "'EXP int16 1 000' is not an operator, a type and a bound"},
           {"EXP,int16,4", "'EXP,int16,4' is not an operator, a type and a bound"},
           {"format 2", "Deputy " DEPUTY_VERSION " reads format 1, not 'format 2'"}}) {
    EXPECT_ERROR(parse_tolerances("Convolution2DTransposeBias float32 0.1\r\n\r\n" + line, "f"), "f: line 3: " + cause);
  }
}

TEST(Tolerances, ABackendDeclaresThem) {
  const auto declared = [](std::vector<sdk::Tolerance> list) {
    return declared_tolerances(sdk::BackendTable({.name = "npu", .tolerances = std::move(list)}));
  };
  EXPECT_EQ(must(declared({})), Tolerances());
  EXPECT_EQ(must(declared_tolerances({.name = "has no extensions"})), Tolerances());
  EXPECT_EQ(must(declared({{"EXP", ElementType::int16, 40}, {"SOFTMAX", ElementType::float32, 1e-3}})),
            exp_and_softmax("backend 'npu'"));
  EXPECT_ERROR(declared({{"EXPO", ElementType::int16, 4}}), "backend 'npu': tolerance 0: 'EXPO' is not an operator");
  EXPECT_ERROR(declared({{"EXP", ElementType{99}, 4}}), "99 is not the number of a type");
  EXPECT_ERROR(declared({{"EXP", ElementType::int16, INFINITY}}), "must be finite");
}

}  // namespace
}  // namespace deputy::accuracy
