#pragma once

#include <breakwater/admin_server.hpp>

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/message.hpp>
#include <boost/beast/http/string_body.hpp>

namespace breakwater::detail {

namespace web = boost::beast::http;
using admin_request = web::request<web::empty_body>;
using admin_response = web::response<web::string_body>;

admin_response respond(web::status status, std::string body,
                       std::string_view type = "text/plain; charset=utf-8");

/// With many pipelines this takes long, so it must not run on a thread that serves calls.
admin_response answer(const admin_request& request, const registry& observed, const admin_options& options);

/// One pipeline with all of its history. Empty if there is none of that name.
std::optional<std::string> pipeline_json(const registry& observed, std::string_view name);

} // namespace breakwater::detail
