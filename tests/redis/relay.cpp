#include "relay.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include <array>

namespace asio = boost::asio;
using asio::ip::tcp;

struct relay::state : std::enable_shared_from_this<state> {
    struct link {
        tcp::socket near;
        tcp::socket far;
        bool has_lost_bytes = false; // so nothing after them may pass

        void close()
        {
            near.close();
            far.close();
        }
    };

    explicit state(const asio::any_io_executor& executor)
        : acceptor(executor, {asio::ip::address_v4::loopback(), 0})
    {
    }

    static asio::awaitable<void> accept(std::shared_ptr<state> self)
    {
        for (;;) {
            const auto made =
                std::make_shared<link>(co_await self->acceptor.async_accept(asio::use_awaitable),
                                       tcp::socket(self->acceptor.get_executor()));
            boost::system::error_code refused;
            if (self->trouble == fault::resets_connections || made->far.connect(self->store, refused))
                continue;
            made->near.set_option(tcp::no_delay(true));
            made->far.set_option(tcp::no_delay(true));
            self->links.remove_if([](const auto& each) { return each.expired(); });
            self->links.emplace_back(made);
            for (const auto& [from, to] :
                 {std::pair(&made->near, &made->far), std::pair(&made->far, &made->near)})
                asio::co_spawn(from->get_executor(), pump(self, made, *from, *to),
                               [made](const std::exception_ptr& /*ending*/) { made->close(); });
        }
    }

    static asio::awaitable<void> pump(std::shared_ptr<state> self, std::shared_ptr<link> over,
                                      tcp::socket& from, tcp::socket& to)
    {
        for (std::array<char, 16384> bytes{};;) {
            const std::size_t size = co_await from.async_read_some(asio::buffer(bytes), asio::use_awaitable);
            over->has_lost_bytes = over->has_lost_bytes || self->trouble == fault::drops_packets;
            if (!over->has_lost_bytes)
                co_await asio::async_write(to, asio::buffer(bytes, size), asio::use_awaitable);
        }
    }

    tcp::acceptor acceptor;
    tcp::endpoint store;
    fault trouble = fault::none;
    std::list<std::weak_ptr<link>> links;
};

relay::relay(const asio::any_io_executor& executor, const std::string& store_port)
    : state_(std::make_shared<state>(executor))
{
    point_at(store_port);
    asio::co_spawn(executor, state::accept(state_), asio::detached);
}

relay::~relay()
{
    state_->acceptor.close();
    set(fault::resets_connections);
}

std::string relay::port() const
{
    return std::to_string(state_->acceptor.local_endpoint().port());
}

void relay::set(fault now)
{
    state_->trouble = now;
    for (const auto& each : state_->links)
        if (const auto open = each.lock(); open && now == fault::resets_connections)
            open->close();
}

void relay::point_at(const std::string& store_port)
{
    state_->store = {asio::ip::address_v4::loopback(), static_cast<unsigned short>(std::stoi(store_port))};
}
