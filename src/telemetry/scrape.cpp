#include "telemetry/scrape.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>

#include <memory>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

namespace warpmeter::telemetry {
namespace {

constexpr int default_port = 9400;
constexpr timeval scrape_timeout{.tv_sec = 2};
constexpr int max_response_size = 16'000'000;

struct Response {
  event_base* loop = nullptr;
  int status = 0;
  std::string page;
};

void on_response(evhttp_request* request, void* into) {
  auto& response = *static_cast<Response*>(into);
  event_base_loopbreak(response.loop);
  if (request == nullptr) return;
  response.status = evhttp_request_get_response_code(request);
  evbuffer* body = evhttp_request_get_input_buffer(request);
  response.page.resize(evbuffer_get_length(body));
  evbuffer_remove(body, response.page.data(), response.page.size());
}

std::string label_value(std::string_view labels, std::string_view name) {
  for (const char before : {'{', ','}) {
    const std::size_t at = labels.find(sformat("{}{}=\"", before, name));
    if (at == std::string_view::npos) continue;
    const std::string_view rest = labels.substr(at + name.size() + 3);
    return std::string(rest.substr(0, rest.find('"')));
  }
  return {};
}

}  // namespace

Scraper::Scraper(const std::string& address) {
  const std::string url = contains(address, "://") ? address : "http://" + address;
  const std::unique_ptr<evhttp_uri, decltype(&evhttp_uri_free)> uri(evhttp_uri_parse(url.c_str()),
                                                                    evhttp_uri_free);
  if (!uri || !url.starts_with("http://") || evhttp_uri_get_host(uri.get()) == nullptr) {
    throw UsageError(
        "--dcgm takes an address such as localhost:9400 or http://node/metrics, not '{}'", address);
  }
  host_ = trim(evhttp_uri_get_host(uri.get()), "[]");
  if (host_.empty()) host_ = "localhost";
  port_ = evhttp_uri_get_port(uri.get()) < 0 ? default_port : evhttp_uri_get_port(uri.get());
  path_ = evhttp_uri_get_path(uri.get());
  if (path_.size() <= 1) path_ = "/metrics";
}

Scraper::Values Scraper::scrape() const {
  const std::unique_ptr<event_base, decltype(&event_base_free)> loop(event_base_new(),
                                                                     event_base_free);
  const std::unique_ptr<evhttp_connection, decltype(&evhttp_connection_free)> connection(
      evhttp_connection_base_new(loop.get(), nullptr, host_.c_str(),
                                 static_cast<std::uint16_t>(port_)),
      evhttp_connection_free);
  evhttp_connection_set_max_body_size(connection.get(), max_response_size);
  evhttp_connection_set_max_headers_size(connection.get(), max_response_size);
  Response response{loop.get()};
  evhttp_request* request = evhttp_request_new(on_response, &response);
  evhttp_add_header(evhttp_request_get_output_headers(request), "Host", host_.c_str());
  if (evhttp_make_request(connection.get(), request, EVHTTP_REQ_GET, path_.c_str()) == 0) {
    event_base_loopexit(loop.get(), &scrape_timeout);
    event_base_dispatch(loop.get());
  }
  if (response.status == HTTP_OK) return parse(response.page);
  throw Error("{}:{} {}", host_, port_,
              response.status == 0 ? "did not respond"
                                   : sformat("responded with status {}", response.status));
}

Scraper::Values Scraper::parse(std::string_view page) {
  Values values;
  for (const std::string_view line : split(page, '\n')) {
    const std::size_t open = line.find('{');
    const std::size_t close = line.rfind('}');
    if (!line.starts_with("DCGM_") || close == std::string_view::npos || open > close) continue;
    const std::string_view rest = trim(line.substr(close + 1), " \r");
    const auto value = parse_real(rest.substr(0, rest.find(' ')));
    const std::string instance = label_value(line, "GPU_I_ID");
    if (value)
      values[std::string(line.substr(0, open))]
            [label_value(line, "UUID") + (instance.empty() ? "" : "/" + instance)] = *value;
  }
  return values;
}

}  // namespace warpmeter::telemetry
