#include "deputy/report/html/page.h"

#include <initializer_list>

#include "web.h"

namespace deputy::report {
namespace {

std::string joined(std::initializer_list<std::string_view> parts) {
  std::string whole;
  for (const std::string_view part : parts) whole += part;
  return whole;
}

// The files share one scope, and the last of them draws the page.
std::string script(Page kind) {
  if (kind == Page::conform) return joined({web::dom_js, web::conform_js});
  if (kind == Page::quantize) return joined({web::dom_js, web::quantize_js});
  return joined({web::dom_js, web::network_js, web::layout_js, web::graph_js, web::panels_js, web::explorer_js,
                 kind == Page::diff ? web::diff_js : web::plan_js});
}

// Only '<' can end a script element or change how it is parsed. JSON has one only in a string, where it may be escaped.
std::string inert(std::string_view json) {
  std::string text;
  text.reserve(json.size());
  for (const char& c : json) text += c == '<' ? "\\u003c" : std::string_view(&c, 1);
  return text;
}

}  // namespace

std::string to_html(Page kind, std::string_view json) {
  std::string page;
  std::string_view rest = web::page_html;
  // The template is read once, in order, so what fills a slot is never searched for another.
  const auto fill = [&](std::string_view slot, std::string_view content) {
    const size_t at = rest.find(slot);
    page.append(rest.substr(0, at)).append(content);
    rest.remove_prefix(at + slot.size());
  };
  fill("{{style}}", web::page_css);
  fill("{{report}}", inert(json));
  fill("{{script}}", script(kind));
  return page.append(rest);
}

}  // namespace deputy::report
