#pragma once

#include <breakwater/call_options.hpp>
#include <breakwater/http_status.hpp>
#include <breakwater/result_traits.hpp>

#include <boost/beast/http/fields.hpp>
#include <boost/beast/http/message.hpp>
#include <boost/beast/http/string_body.hpp>

namespace breakwater::http {

using request = boost::beast::http::request<boost::beast::http::string_body>;
using response = boost::beast::http::response<boost::beast::http::string_body>;

/// `options`, marked as repeatable exactly if `request`'s method is idempotent or it has an
/// `Idempotency-Key`. Options that say `repeatable = false` stay so.
template <class Fields>
call_options options_for(const boost::beast::http::header<true, Fields>& request, call_options options = {})
{
    using boost::beast::http::verb;
    const auto method = request.method();
    const bool is_idempotent = method == verb::get || method == verb::head || method == verb::put ||
                               method == verb::delete_ || method == verb::trace || method == verb::options;
    options.has_idempotency_key = options.has_idempotency_key || !request["Idempotency-Key"].empty();
    options.repeatable = options.repeatable && (is_idempotent || options.has_idempotency_key);
    return options;
}

} // namespace breakwater::http
