# cmake -DNAMESPACE=... -DFILES=... -DOUTPUT=... -P Embed.cmake: one file for each kernel, as C++.
set(name 0)
foreach(file ${FILES})
  file(READ ${file} digits HEX)
  string(REGEX REPLACE ".." "\\\\x\\0" bytes "${digits}")
  math(EXPR name "${name} + 1")
  string(APPEND arrays "alignas(4) const char code_${name}[] = \"${bytes}\";\n")
  string(APPEND spans "{code_${name}, sizeof code_${name} - 1},")
endforeach()
file(WRITE ${OUTPUT} "#include \"deputy/gpu/device.h\"
namespace deputy::${NAMESPACE} {
${arrays}
Bytes code_of(gpu::Kernel kernel) {
  const std::span<const char> all[] = {${spans}};
  return std::as_bytes(all[static_cast<size_t>(kernel)]);
}
}
")
